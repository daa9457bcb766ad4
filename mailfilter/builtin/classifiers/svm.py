"""The `svm` classifier."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from msgspec import Meta

from mailfilter import Floats, Labels, Matrix
from mailfilter.builtin.classifiers.linear import FittedHyperplane, Positive
from mailfilter.builtin.classifiers.sampling import newest


@dataclass(kw_only=True)
class Svm(FittedHyperplane):
    """A soft-margin SVM. With a `poly` or `rbf` kernel it learns from the newest `max_examples` only."""

    C: Positive = 1.0
    kernel: Literal["linear", "poly", "rbf"] = "linear"
    intercept: bool = True
    gamma: Positive = 1.0
    degree: Annotated[int, Meta(ge=1)] = 2
    max_examples: Annotated[int, Meta(ge=2)] = 3000

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.svm import SVC, LinearSVC

        if self.kernel == "linear":
            return self._fit(
                LinearSVC(C=self.C, fit_intercept=self.intercept, dual=True, tol=0.3), matrix, labels
            )
        rows = newest(labels, self.max_examples)
        machine = SVC(C=self.C, kernel=self.kernel, gamma=self.gamma, degree=self.degree, coef0=1)
        self.estimator_ = machine.fit(matrix[rows], labels[rows])
        self.support_ = self.estimator_.support_
        return self

    def linear_form(self) -> tuple[Floats, float] | None:
        return super().linear_form() if self.kernel == "linear" else None
