"""Examples with their features: each extractor runs once per example, whatever is then fitted."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from mailfilter.adjust.kinds import Profile, exemplar
from mailfilter.api.errors import cause
from mailfilter.api.features import Floats, Ids, Labels, token_ids
from mailfilter.api.progress import Progress, silent
from mailfilter.api.roles import Extractor
from mailfilter.mail.message import Message
from mailfilter.mail.similarity import fingerprint
from mailfilter.scoring.calls import PART_ERRORS, Call, direct
from mailfilter.scoring.extraction import NOTHING, Found, extract
from mailfilter.scoring.member import Indexes
from mailfilter.training.features import FeatureMatrix, picked

log = logging.getLogger(__name__)

Labelled: TypeAlias = tuple[bytes, bool]
"""A message, and whether it is spam."""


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
    features: FeatureMatrix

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
        labels = np.array([spam for _, spam in examples], np.int8)
        return cls(
            [raw for raw, _ in examples],
            labels,
            np.array(fingerprints),
            token_ids(senders),
            profiles,
            token_ids(exemplars),
            extractors,
            FeatureMatrix.of(found, len(examples)),
        )

    def subset(self, rows: Indexes) -> Self:
        return type(self)(
            [self.raws[row] for row in rows],
            self.labels[rows],
            self.fingerprints[rows],
            self.senders[rows],
            [self.profiles[row] for row in rows],
            self.exemplars[rows],
            self.extractors,
            replace(self.features, values=self.features.values[rows]),
        )

    def common(self, documents: int) -> Self:
        """Without the features that fewer examples have. Most features are in one example only."""
        kept = picked(self.features.ids, np.flatnonzero(self.documents.sum(axis=0) >= documents))
        return replace(self, features=self.features.only(kept))

    @cached_property
    def documents(self) -> Floats:
        """Two rows: how many ham, and how many spam, have each feature."""
        values = self.features.values
        present = csr_matrix((np.ones(values.nnz, np.float32), values.indices, values.indptr), values.shape)
        return np.array([present.T @ (self.labels == label).astype(np.float32) for label in (0, 1)], float)

    def reading(self, reads: Callable[[Extractor], bool], wanted: Mapping[str, Ids]) -> NDArray[np.bool_]:
        """For each of the ids, what `reads` says of its extractor."""
        answers = np.array([reads(self.extractors[label]) for label in wanted], bool)
        return answers.repeat([len(ids) for ids in wanted.values()])

    def messages(self) -> Iterator[Message]:
        return map(Message, self.raws)

    def __len__(self) -> int:
        return len(self.labels)
