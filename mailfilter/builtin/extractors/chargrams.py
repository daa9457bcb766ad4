"""The `chargrams` extractor."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from mailfilter import Ids, Message
from mailfilter.builtin.extractors.grams import excerpt, gram_names, grams, lower_case

_BLANKS = b" \t\n\r\f\v"


class Chargrams:
    """Byte n-grams of the subject and text, less its blank space: they survive obfuscation in any script.

    Of a longer text, `limit` bytes are read from its start, middle and end.
    """

    reads_text = True

    def __init__(
        self, *, n: Annotated[int, Meta(ge=1, le=8)] = 4, limit: Annotated[int, Meta(ge=10)] = 1500
    ) -> None:
        self.n = n
        self.limit = limit

    def __call__(self, message: Message) -> Ids:
        return grams(self._source(message), self.n)

    def names(self, message: Message) -> list[str]:
        return gram_names(self._source(message), self.n)

    def wholes(self, message: Message) -> list[str]:
        words = lower_case(message.subject, message.text).split()
        owners = np.repeat(np.arange(len(words)), [len(word) for word in words])
        middles = np.concatenate(excerpt(owners, self.limit))[(self.n - 1) // 2 :]
        return [words[owner][:120].decode(errors="ignore") for owner in middles[: len(self(message))]]

    def _source(self, message: Message) -> bytes:
        return b"".join(
            excerpt(lower_case(message.subject, message.text).translate(None, _BLANKS), self.limit)
        )
