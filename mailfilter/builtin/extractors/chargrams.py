"""The `chargrams` extractor."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from mailfilter import Ids, Message
from mailfilter.builtin.extractors.grams import SPACE, excerpt, gram_names, grams, lower_case


class Chargrams:
    """Byte n-grams of the subject and text: they need no word boundaries and survive obfuscation.

    Of a longer text, `limit` bytes are read from its start, middle and end.
    """

    reads_text = True

    def __init__(
        self, *, n: Annotated[int, Meta(ge=1, le=8)] = 4, limit: Annotated[int, Meta(ge=10)] = 3000
    ) -> None:
        self.n = n
        self.limit = limit

    def __call__(self, message: Message) -> Ids:
        return grams(self._source(message), self.n)

    def names(self, message: Message) -> list[str]:
        return gram_names(self._source(message), self.n)

    def wholes(self, message: Message) -> list[str]:
        source = self._source(message)
        owners = [
            word[:120].decode(errors="ignore") for word in source.split(b" ") for _ in range(len(word) + 1)
        ]
        return owners[(self.n - 1) // 2 :][: len(grams(source, self.n))]

    def _source(self, message: Message) -> bytes:
        codes = np.frombuffer(lower_case(message), np.uint8)
        inked = codes > SPACE
        spaced = np.maximum(codes[1:][inked[1:] | inked[:-1]], SPACE)  # one space for any run of blanks
        return b"".join(excerpt(spaced.tobytes(), self.limit))
