"""People's corrections of the live model, which hold for near-copies before any retraining."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal, Self
from zlib import crc32

import msgspec

from mailfilter.api.facts import Facts, is_authenticated
from mailfilter.api.verdict import Verdict
from mailfilter.mail.freemail import organisation_of
from mailfilter.mail.message import Message
from mailfilter.mail.recipients import people, user_names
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
    private: bool = False
    """It stays its user's own, however many others agree."""
    forged: bool = False
    """The message's sender was checked, and was not authenticated."""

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
    good_senders: frozenset[int] = frozenset()


class Corrections:
    """A table of corrections, oldest first, with a hash of each organisation that is known to send ham."""

    def __init__(
        self, entries: Iterable[Correction] = (), good_senders: frozenset[int] = frozenset()
    ) -> None:
        self.entries = list(entries)
        self._good_senders = good_senders
        self._index: dict[int, list[int]] = {}
        self._by_sender: dict[int, list[int]] = {}
        for position, entry in enumerate(self.entries):
            self._by_sender.setdefault(entry.sketch.sender, []).append(position)
            for anchor in entry.sketch.anchors:
                self._index.setdefault(anchor, []).append(position)

    @classmethod
    def loads(cls, data: bytes) -> Self:
        file = msgspec.msgpack.decode(data, type=_File)
        return cls(file.entries, file.good_senders)

    def dumps(self) -> bytes:
        return msgspec.msgpack.encode(_File(1, self.entries, self._good_senders))

    def known_for_ham(self, message: Message) -> bool:
        return organisation_hash(message.sender) in self._good_senders

    def matches(self, message: Message, facts: Facts) -> list[Correction]:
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
        found = [self.entries[position] for position in sorted(near) if self.entries[position].fits(sketch)]
        # A fake is made to look like the real thing, so a report of one must not junk what it imitates.
        if self.known_for_ham(message):
            found = [entry for entry in found if entry.sketch.sender == sketch.sender]
        if is_authenticated(message.sender, facts):
            return [entry for entry in found if entry.label is Verdict.HAM or not entry.forged]
        return [
            entry
            for entry in found
            if entry.label is Verdict.SPAM or entry.forged or "dmarc:fail" not in facts
        ]


def organisation_hash(sender: str) -> int:
    """The same for all addresses of an organisation. At a free mail provider, each address stands alone."""
    return crc32((organisation_of(sender) or sender).encode(errors="replace"))


def deciding(matches: Sequence[Correction], recipient: str, agreeing_users: int) -> Correction | None:
    """The recipient's own latest correction, or else the latest that holds for everyone."""
    names = user_names(recipient)
    shared = [entry for entry in matches if not entry.private]
    agreed = {
        label
        for label in (Verdict.HAM, Verdict.SPAM)
        if people({entry.user for entry in shared if entry.user and entry.label is label}) >= agreeing_users
    }
    general = [
        entry for entry in matches if entry.user is None or (entry.label in agreed and not entry.private)
    ]
    standing = [entry for entry in matches if entry.user in names] or general
    return standing[-1] if standing else None
