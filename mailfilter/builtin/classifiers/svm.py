"""Support vector machines."""

from typing import Any, Self

from mailfilter import Floats, Labels, Matrix
from mailfilter.builtin.classifiers.sampling import newest


class Svm:
    """A soft-margin SVM. With a `poly` or `rbf` kernel it learns from the newest `max_examples` only."""

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "linear",
        gamma: float = 1.0,
        degree: int = 2,
        max_examples: int = 3000,
    ) -> None:
        if kernel not in ("linear", "poly", "rbf"):
            raise ValueError("kernel must be linear, poly or rbf")
        if not (C > 0 and gamma > 0 and degree > 0 and max_examples > 1):
            raise ValueError("C, gamma and degree must be above 0, and max_examples above 1")
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.max_examples = max_examples

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.svm import SVC, LinearSVC

        if self.kernel == "linear":
            self.estimator_: Any = LinearSVC(C=self.C, dual=True, tol=0.1, random_state=0).fit(matrix, labels)
        else:
            rows = newest(labels, self.max_examples)
            machine = SVC(C=self.C, kernel=self.kernel, gamma=self.gamma, degree=self.degree, coef0=1)
            self.estimator_ = machine.fit(matrix[rows], labels[rows])
            self.support_ = self.estimator_.support_
        return self

    def decision_function(self, matrix: Matrix) -> Floats:
        margins: Floats = self.estimator_.decision_function(matrix)
        return margins

    def linear_form(self) -> tuple[Floats, float] | None:
        if self.kernel != "linear":
            return None
        return self.estimator_.coef_[0], float(self.estimator_.intercept_[0])
