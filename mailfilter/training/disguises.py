"""Examples learned a second time in disguise.

Spam is given good words or a good header, so that those do not excuse it. Good mail loses its rare features,
such as its sender's name, so that the like of it is still known when a stranger sends it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mailfilter.api.features import Labels, Matrix
from mailfilter.config.ensemble import MemberConfig
from mailfilter.scoring.extraction import reads_header, reads_text
from mailfilter.scoring.member import Indexes
from mailfilter.training.dataset import Dataset
from mailfilter.training.features import FeatureMatrix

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

    def rows(self, dataset: Dataset, kept: FeatureMatrix) -> list[Matrix]:
        """The disguised examples, given the dataset's features that a member has `kept`."""
        ids, features = kept.ids, kept.values
        common = dataset.documents.sum(axis=0)[dataset.features.columns(ids)] >= COMMON
        text, header = dataset.reading(reads_text, ids), dataset.reading(reads_header, ids)

        def part(rows: Indexes, mask: NDArray[np.bool_]) -> Matrix:
            some = features[rows]
            some.data *= mask.take(some.indices)
            some.eliminate_zeros()
            return some

        return [
            features[self.padded[:, 0]] + part(self.padded[:, 1], common & text),
            part(self.borrowed[:, 0], ~header) + part(self.borrowed[:, 1], common & header),
            part(self.strangers, common),
        ]

    def __len__(self) -> int:
        return len(self.labels)
