"""People's corrections of the live model, which hold for near-copies before any retraining."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal, Self

import msgspec

from mailfilter.api.verdict import Verdict
from mailfilter.mail.message import Message
from mailfilter.mail.recipients import user_names
from mailfilter.mail.similarity import Sketch, anchors, sender_hash

ALIKE = 0.7
"""The likeness that makes a near-copy, from the same sender."""
ALIKE_FROM_STRANGER = 0.8
_FEWEST_WORDS_FROM_STRANGER = 12


class Correction(msgspec.Struct, frozen=True, gc=False, array_like=True):
    label: Verdict
    user: str | None
    """None for the administrator."""
    sketch: Sketch

    def fits(self, other: Sketch) -> bool:
        """Only spam may change its sender, or a code in a link's host: a forgery of good mail is not it."""
        own, spam = self.sketch, self.label is Verdict.SPAM
        if not (own.sites == other.sites if spam else own.targets == other.targets):
            return False
        if not own.opens_like(other):
            return False
        if own.sender == other.sender:
            return own.likeness(other) >= ALIKE
        telling = spam and own.length >= _FEWEST_WORDS_FROM_STRANGER
        return telling and own.likeness(other) >= ALIKE_FROM_STRANGER


class _File(msgspec.Struct):
    format: Literal[1]
    entries: list[Correction]


class Corrections:
    """A table of corrections, oldest first."""

    def __init__(self, entries: Iterable[Correction] = ()) -> None:
        self.entries = list(entries)
        self._index: dict[int, list[int]] = {}
        self._by_sender: dict[int, list[int]] = {}
        for position, entry in enumerate(self.entries):
            self._by_sender.setdefault(entry.sketch.sender, []).append(position)
            for anchor in entry.sketch.anchors:
                self._index.setdefault(anchor, []).append(position)

    @classmethod
    def loads(cls, data: bytes) -> Self:
        return cls(msgspec.msgpack.decode(data, type=_File).entries)

    def dumps(self) -> bytes:
        return msgspec.msgpack.encode(_File(1, self.entries))

    def matches(self, message: Message) -> list[Correction]:
        """The corrections of this message's near-copies, oldest first."""
        if not self.entries:
            return []
        # In a short message a name or a code moves most anchors, so the same sender is reason enough to look.
        near = set(self._by_sender.get(sender_hash(message), ()))
        own = anchors(message)
        enough = 1 + len(own) // 5
        if len(hits := self._index.keys() & own) >= enough:
            shared = Counter(chain.from_iterable(self._index[anchor] for anchor in hits))
            near.update(position for position, count in shared.items() if count >= enough)
        if not near:
            return []
        sketch = Sketch.of(message)
        return [self.entries[position] for position in sorted(near) if self.entries[position].fits(sketch)]


def deciding(matches: Sequence[Correction], recipient: str, agreeing_users: int) -> Correction | None:
    """The recipient's own latest correction, or else the latest that holds for everyone."""
    names = user_names(recipient)
    users = Counter(label for label, _ in {(entry.label, entry.user) for entry in matches})
    general = [entry for entry in matches if entry.user is None or users[entry.label] >= agreeing_users]
    standing = [entry for entry in matches if entry.user in names] or general
    return standing[-1] if standing else None
