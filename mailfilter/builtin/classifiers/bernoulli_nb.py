"""The `bernoulli-nb` classifier."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from mailfilter import Floats, Labels, Matrix


@dataclass(kw_only=True)
class BernoulliBayes:
    """Naive Bayes on presence and absence, with the m-estimate (n_c + m*p) / (n + m).

    The defaults are add-one smoothing. scikit-learn's `BernoulliNB` has only p = 0.5.
    """

    m: Annotated[float, Meta(gt=0)] = 2.0
    p: Annotated[float, Meta(gt=0, lt=1)] = 0.5

    reads_presence = True

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        ham, spam = (self._rates(matrix[labels == label]) for label in (0, 1))
        absent = np.log1p(-spam) - np.log1p(-ham)
        self.weights = np.log(spam / ham) - absent
        self.intercept = float(absent.sum() + np.log(np.sum(labels == 1) / np.sum(labels == 0)))
        return self

    def _rates(self, rows: Matrix) -> Floats:
        rates: Floats = (rows.getnnz(axis=0) + self.m * self.p) / (rows.shape[0] + self.m)
        return rates

    def decision_function(self, matrix: Matrix) -> Floats:
        return np.asarray((matrix != 0) @ self.weights + self.intercept)

    def linear_form(self) -> tuple[Floats, float]:
        return self.weights, self.intercept
