"""Logistic regression."""

from typing import Self

from mailfilter import Floats, Labels, Matrix


class Logistic:
    """Logistic regression; a larger C fits the examples more closely."""

    def __init__(self, *, C: float = 100.0) -> None:
        if not C > 0:
            raise ValueError("C must be above 0")
        self.C = C

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.linear_model import LogisticRegression

        self.estimator_ = LogisticRegression(
            C=self.C, solver="liblinear", dual=True, tol=0.1, class_weight="balanced", random_state=0
        ).fit(matrix, labels)
        return self

    def decision_function(self, matrix: Matrix) -> Floats:
        margins: Floats = self.estimator_.decision_function(matrix)
        return margins

    def linear_form(self) -> tuple[Floats, float]:
        return self.estimator_.coef_[0], float(self.estimator_.intercept_[0])
