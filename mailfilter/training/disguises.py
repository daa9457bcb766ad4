"""Spam learned a second time in disguise, so that good words or a good header do not excuse it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import vstack

from mailfilter.api.features import Matrix
from mailfilter.api.roles import Extractor
from mailfilter.scoring.extraction import reads_text
from mailfilter.scoring.member import Indexes
from mailfilter.training.dataset import Dataset

UNDISGUISED = 100
"""With no more examples of a class than this, guarding against disguises would only blur what is known."""


def to_spare(dataset: Dataset) -> int:
    """How many examples the scarcer class has beyond UNDISGUISED."""
    return max(min(map(len, _classes(dataset))) - UNDISGUISED, 0)


def _classes(dataset: Dataset) -> tuple[Indexes, Indexes]:
    """The spam and the ham. Spam that is not mail is left out, since it has nothing but words."""
    return np.flatnonzero((dataset.labels == 1) & (dataset.senders != 0)), np.flatnonzero(dataset.labels == 0)


@dataclass(frozen=True)
class Disguises:
    """Pairs of a spam row and a ham row."""

    padded: Indexes
    """The spam gains the ham's text."""
    borrowed: Indexes
    """The spam's text stands under the ham's header."""

    @classmethod
    def draw(cls, dataset: Dataset, padding: float, borrowing: float) -> Self:
        chance = np.random.default_rng(0)
        spam, ham = _classes(dataset)
        available = to_spare(dataset)

        def pairs(share: float) -> Indexes:
            return np.column_stack(
                [chance.permutation(rows)[: int(share * available)] for rows in (spam, ham)]
            )

        return cls(pairs(padding), pairs(borrowing))

    def rows(self, features: Matrix, extractor: Extractor) -> Matrix:
        """The disguised spam's features, given one extractor's features of all examples."""
        padded = features[self.padded[:, 0]]
        if reads_text(extractor):
            padded += features[self.padded[:, 1]]
        borrowed = features[self.borrowed[:, 1 if getattr(extractor, "reads_header", False) else 0]]
        return vstack([padded, borrowed], format="csr")

    def __len__(self) -> int:
        return len(self.padded) + len(self.borrowed)
