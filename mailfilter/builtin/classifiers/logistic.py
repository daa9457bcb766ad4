"""The `logistic` classifier."""

from dataclasses import dataclass
from typing import Self

from mailfilter import Labels, Matrix
from mailfilter.builtin.classifiers.linear import FittedHyperplane, Positive, Solver


@dataclass(kw_only=True)
class Logistic(FittedHyperplane):
    """Logistic regression; a larger C fits the examples more closely."""

    C: Positive = 100.0
    intercept: bool = True
    solver: Solver = "batch"

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.linear_model import LogisticRegression

        if self.solver == "sgd":
            return self._descend("log_loss", 8.0, self.C, self.intercept, matrix, labels)
        # The tolerance applies to a mean over the examples, in which each hard one counts less as they grow.
        tolerance = min(1e-5, 0.02 / len(labels))
        estimator = LogisticRegression(fit_intercept=self.intercept, solver="lbfgs", tol=tolerance)
        # From 1.10 on, scikit-learn takes the inverse of C under another name.
        cost = {"alpha": 1 / self.C} if "alpha" in estimator.get_params() else {"C": self.C}
        return self._fit(estimator.set_params(**cost), matrix, labels)
