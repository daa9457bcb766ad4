"""The `headergrams` extractor."""

import string

import numpy as np

from mailfilter import Ids, Message
from mailfilter.builtin.extractors.grams import gram_names, grams
from mailfilter.builtin.extractors.posts import is_post, own_subject

Fields = dict[str, list[str]]

# A mailing list puts these on the spam that it relays too, and a date only tells old mail from new.
_UNREAD = frozenset(
    ("date", "sender", "precedence", "errors-to", "list-id", "list-post", "list-unsubscribe", "mailing-list")
)
# Any sender can claim to be replying from a mail program, and good mail would vouch for whoever did.
_UNREAD |= {"in-reply-to", "references", "user-agent"}
_NAMING_THE_LIST = frozenset(("to", "cc", "reply-to"))
_SHAPED = ("message-id", "date", "from", "to", "subject", "reply-to", "content-type")
_SHAPES = bytes.maketrans(
    (string.ascii_lowercase + string.ascii_uppercase + string.digits).encode() + bytes(range(128, 256)),
    b"a" * 26 + b"A" * 26 + b"0" * 10 + b"~" * 128,
)


class HeaderGrams:
    """4-grams of the sender-written header fields, and the shapes that give away their software."""

    reads_header = True

    def __call__(self, message: Message) -> Ids:
        fields = _fields(message)
        return np.concatenate((grams(b"\n".join(_lines(fields)), 4), grams(_shapes(fields), 8)))

    def names(self, message: Message) -> list[str]:
        fields = _fields(message)
        shapes = [f"shape {name}" for name in gram_names(_shapes(fields), 8)]
        return gram_names(b"\n".join(_lines(fields)), 4) + shapes

    def wholes(self, message: Message) -> list[str]:
        fields = _fields(message)
        lines = [line.decode()[:70] for line in _lines(fields) for _ in range(len(line) + 1)][:-4]
        return lines + ["shapes of the fields"] * len(grams(_shapes(fields), 8))


def _fields(message: Message) -> Fields:
    fields = message.sender_headers
    if is_post(message):
        fields = {name: values for name, values in fields.items() if name not in _NAMING_THE_LIST}
        if "subject" in fields:
            fields["subject"] = [own_subject(message)]
    return fields


def _lines(fields: Fields) -> list[bytes]:
    return [f"{name}:{values[0][:200]}".encode() for name, values in fields.items() if name not in _UNREAD]


def _shapes(fields: Fields) -> bytes:
    lines = "\n".join([f"{name[:3]}:{fields[name][0][:80]}" for name in _SHAPED if name in fields])
    return lines.encode().translate(_SHAPES)
