"""What the classifiers that wrap one of scikit-learn's linear models have in common."""

import warnings
from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta

from mailfilter import Floats, Labels, Matrix

Positive = Annotated[float, Meta(gt=0)]
Solver = Literal["batch", "sgd"]
"""Stochastic gradient descent is several times quicker. It suits rows that are all about as long."""

_ROUNDS = (1, 0.8, 0.6, 0.4, 0.2, 0.1)
"""Its steps shrink by these factors, so that the last examples seen count no more than the others."""
_STEPS = 10_000
_MOST_PASSES = 5
"""A round goes over few examples several times, to make about _STEPS steps."""


class FittedHyperplane:
    estimator_: Any

    def _fit(self, estimator: Any, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.exceptions import ConvergenceWarning

        # Copies of a message with opposite labels never settle, long after all else has.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.estimator_ = estimator.set_params(max_iter=100, random_state=0).fit(matrix, labels)
        return self

    def _descend(
        self, loss: str, step: float, cost: float, intercept: bool, matrix: Matrix, labels: Labels
    ) -> Self:
        """`step` is the first one for rows of length one. It would overshoot on longer rows, and with a lower
        `cost` it would forget the first examples of a pass before the last."""
        from sklearn.linear_model import SGDClassifier
        from sklearn.utils.extmath import row_norms

        self.estimator_ = SGDClassifier(
            loss,
            alpha=1 / (cost * len(labels)),
            fit_intercept=intercept,
            max_iter=min(max(_STEPS // len(labels), 1), _MOST_PASSES),
            tol=None,
            learning_rate="constant",
            warm_start=True,
        )
        step = min(step / max(float(row_norms(matrix, squared=True).max()), 1), cost)
        for number, factor in enumerate(_ROUNDS):
            self.estimator_.set_params(eta0=step * factor, random_state=number).fit(matrix, labels)
        return self

    def decision_function(self, matrix: Matrix) -> Floats:
        margins: Floats = self.estimator_.decision_function(matrix)
        return margins

    def linear_form(self) -> tuple[Floats, float] | None:
        return np.ravel(self.estimator_.coef_), float(np.ravel(self.estimator_.intercept_)[0])
