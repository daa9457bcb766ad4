"""The `graham` classifier."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from mailfilter import Floats, Labels, Matrix

SUREST = 0.01
"""No token's probability is nearer than this to 0 or 1."""
TINIEST = 1e-30


@dataclass(kw_only=True)
class Graham:
    """A spam probability per token, combined as a product or by Robinson and Fisher's chi-square method."""

    combining: Literal["product", "fisher"] = "product"

    reads_presence = True

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        # Rates, not counts, so that the larger class does not claim every token.
        ham, spam = (matrix[labels == label].getnnz(axis=0) / np.sum(labels == label) for label in (0, 1))
        known = np.divide(spam, spam + ham, out=np.full(len(spam), 0.5), where=spam + ham > 0)
        self.probabilities: Floats = np.clip(known, SUREST, 1 - SUREST)
        return self

    def weights(self) -> Floats:
        return np.log(self.probabilities / (1 - self.probabilities))

    def linear_form(self) -> tuple[Floats, float] | None:
        return (self.weights(), 0.0) if self.combining == "product" else None

    def decision_function(self, matrix: Matrix) -> Floats:
        """The log-odds of the product, or of Robinson's indicator (1 + spamminess - hamminess) / 2."""
        present = matrix != 0
        if self.combining == "product":
            return np.asarray(present @ self.weights())
        from scipy.special import chdtr, chdtrc

        freedom = 2 * np.maximum(present.getnnz(axis=1), 1)
        spam, ham = (-2 * (present @ np.log(each)) for each in (1 - self.probabilities, self.probabilities))
        # From both tails, since the indicator itself rounds to 0 or 1 on most mail.
        sides = chdtr(freedom, spam) + chdtrc(freedom, ham), chdtrc(freedom, spam) + chdtr(freedom, ham)
        return np.asarray(np.subtract(*np.log(np.maximum(sides, TINIEST))))
