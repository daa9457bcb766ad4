"""The `wordpairs` extractor."""

from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from mailfilter import Ids, Message
from mailfilter.builtin.extractors.grams import SPACE, excerpt, fold, lower_case

_FIRST_BYTES = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_ORDER = np.array(0x01000193, np.uint32)


class WordPairs:
    """The first 8 bytes of each word, alone and with the next word: a quicker, rougher `words` with n = 2.

    Of a longer text, `limit` words are read from its start, middle and end.
    """

    reads_text = True

    def __init__(self, *, limit: Annotated[int, Meta(ge=10)] = 500) -> None:
        self.limit = limit

    def __call__(self, message: Message) -> Ids:
        source, starts, ends = self._words(message)
        windows = np.ndarray(len(source) - 7, "<u8", source, strides=1)
        words = fold(windows[starts] & _FIRST_BYTES.take(ends - starts, mode="clip"))
        return np.concatenate((words, words[:-1] * _ORDER + words[1:]))

    def names(self, message: Message) -> list[str]:
        source, starts, ends = self._words(message)
        words = [
            source[start:end][:60].decode(errors="ignore") for start, end in zip(starts, ends, strict=True)
        ]
        return words + [" ".join(pair) for pair in pairwise(words)]

    def _words(self, message: Message) -> tuple[bytes, NDArray[np.intp], NDArray[np.intp]]:
        source = lower_case(message)
        inked = np.frombuffer(source, np.uint8) > SPACE
        edges = (inked[1:] != inked[:-1]).nonzero()[0].reshape(-1, 2)
        if len(edges) > self.limit:
            edges = np.concatenate(excerpt(edges, self.limit))
        return source[1:], edges[:, 0], edges[:, 1]
