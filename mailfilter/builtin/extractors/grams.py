"""Byte n-grams as ids, with no Python loop."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from mailfilter import Ids, Message
from mailfilter.builtin.extractors.posts import own_subject, own_text

SPACE = np.array(32, np.uint8)
_SPREAD = np.array(0x9E3779B97F4A7C15, np.uint64)
Pieces = TypeVar("Pieces", bytes, NDArray[np.intp])


def lower_case(message: Message) -> bytes:
    """The author's subject and text in UTF-8, with a space before them and eight after."""
    return _lower_case(own_subject(message), own_text(message))


@lru_cache(maxsize=1)  # each extractor of a message asks in turn
def _lower_case(subject: str, text: str) -> bytes:
    return f" {subject} {text}        ".lower().encode()


def grams(source: bytes, n: int) -> Ids:
    """An id for each run of `n` bytes, where n is at most 8."""
    count = max(len(source) - n + 1, 0)
    if n == 4:
        return np.ndarray(count, "<u4", source, strides=1)
    wide = np.ndarray(count, "<u8", source + bytes(8), strides=1)
    return fold(wide if n == 8 else wide << (64 - 8 * n) >> (64 - 8 * n))


def fold(wide: NDArray[np.uint64]) -> Ids:
    """The upper half of each number's product with an odd constant."""
    return (wide * _SPREAD).astype("<u8", copy=False).view("<u4")[1::2]


def gram_names(source: bytes, n: int) -> list[str]:
    return [source[start : start + n].decode(errors="ignore") or "…" for start in range(len(source) - n + 1)]


def excerpt(whole: Pieces, limit: int) -> Sequence[Pieces]:
    """At most `limit` items from the start, the middle and the end, so that padding cannot fill them all."""
    if len(whole) <= limit:
        return (whole,)
    short = limit // 5
    head = limit - 2 * short
    middle = (head + len(whole)) // 2 - short
    return whole[:head], whole[middle : middle + short], whole[len(whole) - short :]
