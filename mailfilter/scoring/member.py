"""A fitted member, and the general way to get its vote."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import exp, isfinite
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from mailfilter.api.features import Floats, Ids, Matrix
from mailfilter.api.roles import Extractor
from mailfilter.mail.message import Message
from mailfilter.scoring.extraction import Found, NamedFeatures

Indexes = NDArray[np.integer[Any]]
Reading = Literal["presence", "value", "log"]
"""What matters of a feature's count or number."""
_LEAST_PROBABILITY = 1e-6


def read(values: Floats, reading: Reading) -> Floats:
    if reading == "presence":
        return np.asarray(values != 0, np.float32)
    if reading == "value":
        return values
    logs = np.abs(values)
    logs += 1
    return np.copysign(np.log2(logs, out=logs), values, out=logs)


@dataclass(frozen=True)
class Columns:
    """A member's kept features, and how their values are weighted."""

    ids: dict[str, Ids]
    """The rising ids kept from each extractor. End to end, they are the columns."""
    scale: Floats
    """A factor per column: its inverse document frequency and its contrast."""
    reading: Reading
    normalise: str

    def weigh(self, starts: Indexes, columns: Indexes, values: Floats) -> Floats:
        """The weighted values of a sparse matrix whose rows begin at `starts`."""
        weighted = self.scale.take(columns)
        weighted *= read(values, self.reading)
        if self.normalise != "none" and len(weighted):
            lengths = np.diff(starts)
            starts = starts[:-1][lengths > 0]
            if self.normalise == "max":
                norms = np.maximum.reduceat(np.abs(weighted), starts)
            else:
                norms = np.sqrt(np.add.reduceat(weighted * weighted, starts))
            weighted /= np.repeat(np.where(norms > 0, norms, 1), lengths[lengths > 0])
        return weighted

    def row(self, found: Mapping[str, Found]) -> tuple[Indexes, Floats]:
        """One message's columns and their weighted values."""
        columns, values, offset = [np.empty(0, np.intp)], [np.empty(0, np.float32)], 0
        for extractor, kept in self.ids.items():
            if extractor in found and len(kept):
                ids, numbers = found[extractor]
                positions = kept.searchsorted(ids)
                known = kept.take(positions, mode="clip") == ids
                columns.append(positions[known] + offset)
                values.append(numbers[known].astype(np.float32))
            offset += len(kept)
        joined = np.concatenate(columns)
        return joined, self.weigh(np.array([0, len(joined)]), joined, np.concatenate(values))

    def matrix(self, columns: Indexes, values: Floats) -> Matrix:
        """A `row` as the one-row matrix that an estimator takes."""
        from scipy.sparse import csr_matrix

        return csr_matrix((values, columns, [0, len(columns)]), shape=(1, len(self.scale)))


@dataclass(frozen=True)
class Linear:
    """All that is kept of a linear classifier."""

    weights: Floats
    intercept: float


@dataclass(frozen=True)
class Member:
    """A classifier over features, calibrated so that probability = sigmoid(slope * margin + offset)."""

    columns: Columns
    classifier: Any
    """A Linear, or else the fitted estimator."""
    slope: float = 1.0
    offset: float = 0.0

    @property
    def extractors(self) -> tuple[str, ...]:
        return tuple(self.columns.ids)

    def margins(self, matrix: Matrix) -> Floats:
        """The classifier's own output for each row, on a scale that suits a sigmoid."""
        classifier = self.classifier
        if isinstance(classifier, Linear):
            return np.asarray(matrix @ classifier.weights + classifier.intercept, float)
        if hasattr(classifier, "decision_function"):
            return np.asarray(classifier.decision_function(matrix), float).ravel()
        if not hasattr(classifier, "predict_proba"):
            return np.where(classifier.predict(matrix), 1.0, -1.0)
        chances = np.maximum(classifier.predict_proba(matrix), _LEAST_PROBABILITY)
        return np.asarray(np.log(chances[:, 1] / chances[:, 0]), float)

    def probability(self, margin: float) -> float:
        if not isfinite(margin):
            raise ValueError(f"the classifier returned {margin}")
        return 1 / (1 + exp(min(-self.slope * margin - self.offset, 700)))

    def vote(self, found: Mapping[str, Found]) -> float:
        columns, values = self.columns.row(found)
        if isinstance(self.classifier, Linear):
            return self.probability(
                float(values @ self.classifier.weights[columns]) + self.classifier.intercept
            )
        return self.probability(float(self.margins(self.columns.matrix(columns, values))[0]))


@dataclass(frozen=True)
class MessageMember:
    """A classifier that judges the message itself."""

    extractors: tuple[str, ...]
    classifier: Any

    def features(self, message: Message, extractors: Mapping[str, Extractor]) -> NamedFeatures:
        return NamedFeatures(
            {name: extractors[name] for name in self.extractors if name in extractors}, message
        )

    def vote(self, message: Message, extractors: Mapping[str, Extractor]) -> float | None:
        probability = self.classifier.judge(message, self.features(message, extractors))
        return None if probability is None else checked_probability(probability)


def checked_probability(value: Any) -> float:
    if not isinstance(value, float | Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"expected a probability, got {value!r:.40}")
    return float(value)
