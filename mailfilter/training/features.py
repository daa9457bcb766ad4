"""What the extractors found in all the examples, as one sparse matrix."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, hstack

from mailfilter.api.features import Ids, Matrix
from mailfilter.scoring.extraction import NOTHING, Found
from mailfilter.scoring.member import Indexes
from mailfilter.scoring.vocabulary import Vocabulary


@dataclass(frozen=True)
class FeatureMatrix:
    ids: dict[str, Ids]
    """The rising ids that each extractor found. End to end, they are the columns."""
    values: Matrix
    """A row for each example."""

    @classmethod
    def of(cls, found: Mapping[str, list[Found]], examples: int) -> Self:
        ids = {label: _distinct(rows) for label, rows in found.items()}
        blocks = [
            (found[label], Vocabulary.of(ids[label]), start)
            for label, start in _starts(ids).items()
            if len(ids[label])
        ]
        columns, values, ends = [np.empty(0, np.int32)], [NOTHING[1]], np.zeros(examples + 1, int)
        for row in range(examples):
            for rows, vocabulary, start in blocks:
                own, numbers = rows[row]
                columns.append(np.add(vocabulary.positions(own), start, dtype=np.int32))
                values.append(numbers)
                ends[row + 1] += len(own)
        arrays = np.concatenate(values, dtype=np.float32), np.concatenate(columns), ends.cumsum()
        return cls(ids, csr_matrix(arrays, (examples, sum(map(len, ids.values())))))

    def beside(self, other: Self) -> Self:
        """With what other extractors found in the same examples."""
        return type(self)(self.ids | other.ids, hstack([self.values, other.values], format="csr"))

    def found_by(self, labels: Iterable[str]) -> dict[str, Ids]:
        """These extractors' ids, in the order of the columns, which spares `only` a sort."""
        wanted = set(labels)
        return {label: ids for label, ids in self.ids.items() if label in wanted}

    def columns(self, wanted: Mapping[str, Ids]) -> Indexes:
        """The column of each id, or -1 if it has none."""
        starts, found = _starts(self.ids), [np.empty(0, int)]
        for label, ids in wanted.items():
            own = self.ids[label]
            places = np.arange(len(own)) if ids is own else own.searchsorted(ids)
            known = len(own) and own.take(places, mode="clip") == ids
            found.append(np.where(known, starts[label] + places, -1))
        return np.concatenate(found)

    def only(self, wanted: dict[str, Ids]) -> Self:
        """A copy with a column for each of the ids. It is all zero for an id that no example has."""
        columns = self.columns(wanted)
        known = np.flatnonzero(columns >= 0)
        part = self.values[:, columns[known]]
        if len(known) < len(columns):
            part = csr_matrix((part.data, known[part.indices], part.indptr), (part.shape[0], len(columns)))
        part.sort_indices()
        return type(self)(wanted, part)


def picked(ids: Mapping[str, Ids], columns: Indexes) -> dict[str, Ids]:
    """The ids that are in these rising columns."""
    kept = {}
    for label, own in ids.items():
        kept[label] = own[columns[(columns >= 0) & (columns < len(own))]]
        columns = columns - len(own)
    return kept


def _distinct(rows: list[Found]) -> Ids:
    ids = np.concatenate([NOTHING[0], *(ids for ids, _ in rows)])
    ids.sort()
    return np.append(ids[:1], ids[1:][ids[1:] != ids[:-1]])


def _starts(ids: Mapping[str, Ids]) -> dict[str, int]:
    """The first column of each extractor."""
    return dict(zip(ids, accumulate(map(len, ids.values()), initial=0), strict=False))
