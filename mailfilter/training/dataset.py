"""Examples as sparse matrices: each extractor runs once per example, whatever is then fitted."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from scipy.sparse import csr_matrix

from mailfilter.adjust.kinds import Profile, exemplar
from mailfilter.api.errors import cause
from mailfilter.api.features import Ids, Labels, Matrix, token_ids
from mailfilter.api.progress import Progress, silent
from mailfilter.api.roles import Extractor
from mailfilter.mail.message import Message
from mailfilter.mail.similarity import fingerprint
from mailfilter.scoring.calls import PART_ERRORS, Call, direct
from mailfilter.scoring.extraction import NOTHING, Found, extract
from mailfilter.scoring.member import Indexes
from mailfilter.scoring.vocabulary import Vocabulary

log = logging.getLogger(__name__)

Labelled: TypeAlias = tuple[bytes, bool]
"""A message, and whether it is spam."""


@dataclass(frozen=True)
class Block:
    """One extractor's features: a row per example and a column per id."""

    ids: Ids
    values: Matrix


@dataclass(frozen=True)
class Dataset:
    raws: Sequence[bytes]
    labels: Labels
    fingerprints: Indexes
    senders: Ids
    """A hash of each sender; 0 for a document that is not mail."""
    profiles: Sequence[Profile]
    exemplars: Ids
    """A hash of each message's `exemplar`."""
    extractors: Mapping[str, Extractor]
    blocks: dict[str, Block]

    @classmethod
    def of(
        cls,
        examples: Sequence[Labelled],
        extractors: Mapping[str, Extractor],
        progress: Progress = silent,
        call: Call = direct,
    ) -> Self:
        """An extractor that fails on an example adds nothing to it, as when scoring."""
        found: dict[str, list[Found]] = {label: [] for label in extractors}
        failures: dict[str, list[str]] = {}
        fingerprints, senders, profiles, exemplars = [], [], [], []
        for done, (raw, _) in enumerate(examples, 1):
            message = Message(raw)
            fingerprints.append(fingerprint(message))
            senders.append(message.sender)
            profiles.append(Profile.of(message))
            exemplars.append(exemplar(message, profiles[-1]))
            for label, extractor in extractors.items():
                try:
                    found[label].append(call(f"extractor:{label}", extract, extractor, message))
                except PART_ERRORS as error:
                    found[label].append(NOTHING)
                    failures.setdefault(label, []).append(cause(error))
            progress("Extracting features", done, len(examples))
        for label, causes in failures.items():
            log.warning(
                "extractor %s failed on %d of %d examples: %s", label, len(causes), len(examples), causes[0]
            )
        blocks = {label: _block(found.pop(label)) for label in extractors}
        labels = np.array([spam for _, spam in examples], np.int8)
        return cls(
            [raw for raw, _ in examples],
            labels,
            np.array(fingerprints),
            token_ids(senders),
            profiles,
            token_ids(exemplars),
            extractors,
            blocks,
        )

    def subset(self, rows: Indexes) -> Self:
        blocks = {label: Block(block.ids, block.values[rows]) for label, block in self.blocks.items()}
        return type(self)(
            [self.raws[row] for row in rows],
            self.labels[rows],
            self.fingerprints[rows],
            self.senders[rows],
            [self.profiles[row] for row in rows],
            self.exemplars[rows],
            self.extractors,
            blocks,
        )

    def common(self, documents: int) -> Self:
        """Without the features that fewer examples have. Most features are in one example only."""
        blocks = {}
        for label, block in self.blocks.items():
            kept = np.flatnonzero(np.bincount(block.values.indices, minlength=len(block.ids)) >= documents)
            blocks[label] = Block(block.ids[kept], block.values[:, kept])
        return replace(self, blocks=blocks)

    def messages(self) -> Iterator[Message]:
        return map(Message, self.raws)

    def __len__(self) -> int:
        return len(self.labels)


def _block(rows: list[Found]) -> Block:
    starts = np.cumsum([0] + [len(ids) for ids, _ in rows])
    every = np.concatenate([NOTHING[0], *(ids for ids, _ in rows)])
    if not len(every):
        return Block(every, csr_matrix((len(rows), 0), dtype=np.float32))
    ids = np.sort(every)
    ids = ids[np.append(True, ids[1:] != ids[:-1])]
    values = np.concatenate([values for _, values in rows], dtype=np.float32)
    return Block(
        ids, csr_matrix((values, Vocabulary.of(ids).positions(every), starts), (len(rows), len(ids)))
    )
