"""Running an extractor, and putting whatever it returns into one form."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mailfilter.api.features import Ids, token_ids
from mailfilter.api.roles import Extractor
from mailfilter.mail.message import Message

Found: TypeAlias = tuple[Ids, NDArray[Any]]
"""Distinct ids in rising order, and for each its count (an integer) or its number (a float)."""

NOTHING: Found = np.empty(0, np.uint32), np.empty(0, np.float32)


def extract(extractor: Extractor, message: Message) -> Found:
    """Raises TypeError or ValueError if the extractor returns nonsense."""
    features = extractor(message)
    if isinstance(features, np.ndarray):
        if features.dtype != np.uint32 or features.ndim != 1:
            raise TypeError("an array of ids must be flat and of type uint32")
        ids = features.copy()
    elif isinstance(features, Mapping):
        return _numbers(features)
    elif isinstance(features, str | bytes):
        raise TypeError("expected a list of tokens, not one string")
    else:
        ids = token_ids(features)
    # Several times quicker than np.unique.
    ids.sort()
    edges = np.empty(len(ids) + 1, bool)
    edges[0] = edges[-1] = True
    np.not_equal(ids[1:], ids[:-1], out=edges[1:-1])
    starts = edges.nonzero()[0]
    return ids.take(firsts := starts[:-1]), starts[1:] - firsts


def reads_text(extractor: Extractor) -> bool:
    return bool(getattr(extractor, "reads_text", False))


def reads_header(extractor: Extractor) -> bool:
    return bool(getattr(extractor, "reads_header", False))


def _numbers(features: Mapping[str, float]) -> Found:
    ids, first = np.unique(token_ids(features), return_index=True)
    values = np.array(list(features.values()), np.float32)[first]
    if values.ndim != 1 or not np.isfinite(values).all():
        raise ValueError("a feature's value is not a finite number")
    return ids[values != 0], values[values != 0]


def names(extractor: Any, message: Message, *, whole: bool = False) -> dict[int, str]:
    """The readable name of each id that the extractor finds here, or of the `whole` that it is a piece of."""
    features = extractor(message)
    if not isinstance(features, np.ndarray):
        tokens = list(features)
        return dict(zip(token_ids(tokens).tolist(), tokens, strict=True))
    ids = features.tolist()
    naming = (whole and getattr(extractor, "wholes", None)) or getattr(extractor, "names", None)
    readable = naming(message) if naming else [f"#{each:08x}" for each in ids]
    return dict(zip(ids, readable, strict=True))


def qualified(label: str, name: str) -> str:
    """A feature's name as people see it: after its extractor's, less the options."""
    return f"{label.partition('(')[0]}:{name}"


class NamedFeatures(Mapping[str, float]):
    """A message's features by qualified name. Naming is slow, so it waits until somebody looks."""

    def __init__(self, extractors: Mapping[str, Extractor], message: Message) -> None:
        self._extractors = extractors
        self._message = message

    @cached_property
    def _values(self) -> dict[str, float]:
        named = {}
        for label, extractor in self._extractors.items():
            ids, values = extract(extractor, self._message)
            known = names(extractor, self._message)
            for each, value in zip(ids.tolist(), values.tolist(), strict=True):
                named[qualified(label, known[each])] = value
        return named

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
