"""The `ridge` classifier."""

from dataclasses import dataclass
from typing import Self

from mailfilter import Labels, Matrix
from mailfilter.builtin.classifiers.linear import FittedHyperplane, Positive, Solver


@dataclass(kw_only=True)
class Ridge(FittedHyperplane):
    """Least squares on the labels; a larger C fits the examples more closely."""

    C: Positive = 10.0
    intercept: bool = True
    solver: Solver = "batch"

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.linear_model import RidgeClassifier

        if self.solver == "sgd":
            return self._descend("squared_error", 0.4, self.C, self.intercept, matrix, labels)
        estimator = RidgeClassifier(
            alpha=1 / self.C, fit_intercept=self.intercept, solver="sparse_cg", tol=0.03
        )
        return self._fit(estimator, matrix, labels)
