"""What the classifiers that wrap one of scikit-learn's linear models have in common."""

import warnings
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta

from mailfilter import Floats, Labels, Matrix

Positive = Annotated[float, Meta(gt=0)]


class FittedHyperplane:
    estimator_: Any

    def _fit(self, estimator: Any, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.exceptions import ConvergenceWarning

        # Copies of a message with opposite labels never settle, long after all else has.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.estimator_ = estimator.set_params(max_iter=100, random_state=0).fit(matrix, labels)
        return self

    def decision_function(self, matrix: Matrix) -> Floats:
        margins: Floats = self.estimator_.decision_function(matrix)
        return margins

    def linear_form(self) -> tuple[Floats, float] | None:
        return np.ravel(self.estimator_.coef_), float(np.ravel(self.estimator_.intercept_)[0])
