"""Byte n-grams of the text."""

import numpy as np

from mailfilter import Ids, Message


class Chargrams:
    """Byte n-grams of the subject and text: they need no word boundaries and survive obfuscation."""

    def __init__(self, *, n: int = 4, limit: int = 2500) -> None:
        self.n = n
        self.limit = limit

    def _source(self, message: Message) -> bytes:
        return b" ".join(f"{message.subject} {message.text[: 2 * self.limit]}".lower().encode().split())[
            : self.limit
        ]

    def __call__(self, message: Message) -> Ids:
        source = self._source(message)
        return np.ndarray(max(len(source) - 3, 0), np.uint32, source, strides=1)

    def names(self, message: Message) -> list[str]:
        source = self._source(message)
        return [source[start : start + 4].decode(errors="replace") for start in range(len(source) - 3)]
