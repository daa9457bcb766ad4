"""Tokens from the header."""

import re
from itertools import pairwise

from mailfilter import Message

_TOKEN = re.compile(r"[\w$!'-]+(?:\.[\w-]+)*")
_VALUE_CHARACTERS = 300


class Headers:
    """Words of the sender-written header fields, each prefixed by its field, and the order of the fields."""

    reads_header = True

    def __init__(self, *, order: bool = True) -> None:
        self.order = order

    def __call__(self, message: Message) -> list[str]:
        fields = message.sender_headers
        tokens = [
            f"{name}:{token}"
            for name, values in fields.items()
            if name != "date"
            for token in _TOKEN.findall(" ".join(values)[:_VALUE_CHARACTERS].lower())
        ]
        if self.order:
            tokens += [f"order:{first}>{second}" for first, second in pairwise(fields)]
        return tokens
