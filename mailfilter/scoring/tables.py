"""The array path: one look-up per extractor serves every linear member at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np

from mailfilter.api.features import Floats
from mailfilter.scoring.extraction import Found
from mailfilter.scoring.member import Linear, Member, MessageMember, Reading, read
from mailfilter.scoring.vocabulary import UNCHECKED, Vocabulary


@dataclass(frozen=True, slots=True)
class Table:
    """What each id of one extractor adds to some members' dot products and squared lengths."""

    extractor: str
    reading: Reading
    members: list[str]
    vocabulary: Vocabulary
    rows: Floats
    """A row per id; two columns per member."""

    def add(self, found: Found, sums: dict[str, list[float]]) -> None:
        ids, values = found
        positions = self.vocabulary.positions(ids)
        values = values * (self.vocabulary.ids.take(positions, mode=UNCHECKED) == ids)
        try:
            powers = _COUNT_POWERS[self.reading].take(values, axis=0)
        except (IndexError, TypeError):  # a very high count, or numbers
            powers = _powers(values, self.reading)
        products, squares = powers.T.dot(self.rows.take(positions, axis=0, mode=UNCHECKED)).tolist()
        for index, member in enumerate(self.members):
            pair = sums[member]
            pair[0] += products[2 * index]
            pair[1] += squares[2 * index + 1]


def _powers(values: Floats, reading: Reading) -> Floats:
    weighted = read(values.astype(np.float32), reading)
    return np.column_stack([weighted, weighted * weighted])


_COUNT_POWERS = {reading: _powers(np.arange(4096.0), reading) for reading in get_args(Reading)}


def build_tables(members: Mapping[str, Member | MessageMember]) -> list[Table]:
    entries: dict[tuple[str, Reading], dict[str, tuple[np.ndarray, Floats]]] = {}
    for name, member in members.items():
        if (
            isinstance(member, Member)
            and isinstance(member.classifier, Linear)
            and member.columns.normalise != "max"
        ):
            columns, offset = member.columns, 0
            pairs = np.column_stack([member.classifier.weights * columns.scale, columns.scale**2])
            for extractor, ids in columns.ids.items():
                if len(ids):
                    entries.setdefault((extractor, columns.reading), {})[name] = (
                        ids,
                        pairs[offset : offset + len(ids)],
                    )
                offset += len(ids)
    tables = []
    for (extractor, reading), kept in entries.items():
        vocabulary = Vocabulary.of(np.unique(np.concatenate([ids for ids, _ in kept.values()])))
        rows = np.zeros((len(vocabulary.ids), 2 * len(kept)), np.float32)
        for index, (ids, pairs) in enumerate(kept.values()):
            rows[vocabulary.positions(ids), 2 * index : 2 * index + 2] = pairs
        tables.append(Table(extractor, reading, list(kept), vocabulary, rows))
    return tables
