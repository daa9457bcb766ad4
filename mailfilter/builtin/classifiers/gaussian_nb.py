"""The `gaussian-nb` classifier."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from mailfilter import Floats, Labels, Matrix
from mailfilter.builtin.classifiers.sampling import newest

MOST_CELLS = 20_000_000
BLOCK_ROWS = 64


@dataclass(kw_only=True)
class GaussianBayes:
    """Naive Bayes for numeric features. Learns from the newest examples that fit in 20 million values.

    `smoothing` is the share of the largest variance that is added to every variance.
    """

    smoothing: Annotated[float, Meta(gt=0)] = 0.01

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.naive_bayes import GaussianNB

        rows = newest(labels, max(MOST_CELLS // matrix.shape[1], 10))
        self.bayes = GaussianNB(var_smoothing=self.smoothing).fit(matrix[rows].toarray(), labels[rows])
        self.bayes.var_[self.bayes.var_ == 0] = 1  # no feature varies at all
        return self

    def decision_function(self, matrix: Matrix) -> Floats:
        blocks = (matrix[start : start + BLOCK_ROWS] for start in range(0, matrix.shape[0], BLOCK_ROWS))
        joint = np.vstack([self.bayes.predict_joint_log_proba(block.toarray()) for block in blocks])
        return np.asarray(joint[:, 1] - joint[:, 0])
