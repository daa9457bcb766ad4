"""Examples learned a second time in disguise.

Spam is given good words or a good header, so that those do not excuse it. Good mail loses its rare features,
such as its sender's name, so that the like of it is still known when a stranger sends it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import vstack

from mailfilter.api.features import Labels, Matrix
from mailfilter.api.roles import Extractor
from mailfilter.config.ensemble import MemberConfig
from mailfilter.scoring.extraction import reads_text
from mailfilter.scoring.member import Indexes
from mailfilter.training.dataset import Dataset

UNDISGUISED = 100
"""With no more examples of a class than this, guarding against disguises would only blur what is known."""
COMMON = 30
"""A feature that fewer examples have is rare. It would only identify good mail, so disguises omit it."""


def to_spare(dataset: Dataset) -> int:
    """How many examples the scarcer class has beyond UNDISGUISED."""
    return max(min(map(len, _classes(dataset))) - UNDISGUISED, 0)


def _classes(dataset: Dataset) -> tuple[Indexes, Indexes]:
    """The spam and the ham. Spam that is not mail is left out, since it has nothing but words."""
    return np.flatnonzero((dataset.labels == 1) & (dataset.senders != 0)), np.flatnonzero(dataset.labels == 0)


@dataclass(frozen=True)
class Disguises:
    padded: Indexes
    """Pairs of a spam row and a ham row. The spam gains the ham's text."""
    borrowed: Indexes
    """Such pairs too. The spam's text stands under the ham's header."""
    strangers: Indexes
    """Ham rows."""

    @classmethod
    def draw(cls, dataset: Dataset, config: MemberConfig) -> Self:
        chance = np.random.default_rng(0)
        spam, ham = _classes(dataset)

        def some(rows: Indexes, count: float) -> Indexes:
            return chance.permutation(rows)[: max(int(count), 0)]

        def pairs(share: float) -> Indexes:
            return np.column_stack([some(rows, share * to_spare(dataset)) for rows in (spam, ham)])

        padded, borrowed = pairs(config.padding), pairs(config.borrowing)
        return cls(padded, borrowed, some(ham, config.strangers * (len(ham) - UNDISGUISED)))

    @property
    def labels(self) -> Labels:
        return np.repeat(
            np.array([1, 1, 0], np.int8), [*map(len, (self.padded, self.borrowed, self.strangers))]
        )

    def rows(self, features: Matrix, extractor: Extractor) -> Matrix:
        """The disguised examples' features, given one extractor's features of all examples."""
        common = np.bincount(features.indices, minlength=features.shape[1]) >= COMMON

        def plain(rows: Indexes) -> Matrix:
            ham = features[rows]
            ham.data *= common.take(ham.indices)
            ham.eliminate_zeros()
            return ham

        padded = features[self.padded[:, 0]]
        if reads_text(extractor):
            padded += plain(self.padded[:, 1])
        header = getattr(extractor, "reads_header", False)
        borrowed = plain(self.borrowed[:, 1]) if header else features[self.borrowed[:, 0]]
        return vstack([padded, borrowed, plain(self.strangers)], format="csr")

    def __len__(self) -> int:
        return len(self.labels)
