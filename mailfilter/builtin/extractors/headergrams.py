"""The `headergrams` extractor."""

import string

import numpy as np

from mailfilter import Ids, Message
from mailfilter.builtin.extractors.grams import gram_names, grams

# A mailing list puts these on the spam that it relays too, and a date only tells old mail from new.
_UNREAD = frozenset(
    ("date", "sender", "precedence", "errors-to", "list-id", "list-post", "list-unsubscribe", "mailing-list")
)
_SHAPED = ("message-id", "date", "from", "to", "subject", "reply-to", "content-type")
_SHAPES = bytes.maketrans(
    (string.ascii_lowercase + string.ascii_uppercase + string.digits).encode() + bytes(range(128, 256)),
    b"a" * 26 + b"A" * 26 + b"0" * 10 + b"~" * 128,
)


class HeaderGrams:
    """4-grams of the sender-written header fields, and the shapes that give away their software."""

    def __call__(self, message: Message) -> Ids:
        return np.concatenate((grams(b"\n".join(_lines(message)), 4), grams(_shapes(message), 8)))

    def names(self, message: Message) -> list[str]:
        shapes = [f"shape {name}" for name in gram_names(_shapes(message), 8)]
        return gram_names(b"\n".join(_lines(message)), 4) + shapes

    def wholes(self, message: Message) -> list[str]:
        lines = [line.decode()[:70] for line in _lines(message) for _ in range(len(line) + 1)][:-4]
        return lines + ["shapes of the fields"] * len(grams(_shapes(message), 8))


def _lines(message: Message) -> list[bytes]:
    fields = message.sender_headers
    return [f"{name}:{values[0][:200]}".encode() for name, values in fields.items() if name not in _UNREAD]


def _shapes(message: Message) -> bytes:
    fields = message.sender_headers
    lines = "\n".join([f"{name[:3]}:{fields[name][0][:80]}" for name in _SHAPED if name in fields])
    return lines.encode().translate(_SHAPES)
