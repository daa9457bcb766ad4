"""The `logistic` classifier."""

from dataclasses import dataclass
from typing import Self

from mailfilter import Labels, Matrix
from mailfilter.builtin.classifiers.linear import FittedHyperplane, Positive


@dataclass(kw_only=True)
class Logistic(FittedHyperplane):
    """Logistic regression; a larger C fits the examples more closely."""

    C: Positive = 100.0
    intercept: bool = True

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.linear_model import LogisticRegression

        # The tolerance applies to a mean over the examples, in which each hard one counts less as they grow.
        tolerance = min(1e-5, 0.02 / len(labels))
        estimator = LogisticRegression(C=self.C, fit_intercept=self.intercept, solver="lbfgs", tol=tolerance)
        return self._fit(estimator, matrix, labels)
