"""Each user's own preference for a sender or a list, which changes nobody else's mail."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from enum import StrEnum
from hashlib import blake2b
from typing import TYPE_CHECKING, Literal, Self

import msgspec

from mailfilter.adjust.adjustment import Adjustment, Case, Effect
from mailfilter.api.facts import is_authenticated
from mailfilter.mail.mailings import is_bulk, list_name
from mailfilter.mail.message import Message
from mailfilter.mail.recipients import names_of, user_names

if TYPE_CHECKING:
    from mailfilter.adjust.snapshots import Snapshots

SURE_HAM = 0.1
"""The score up to which the model is sure that a message is good."""
MOVES_WHEN_SURE = 3


class Wish(StrEnum):
    ALWAYS = "always"
    """The user chose to have the sender's authenticated mail delivered."""
    NEVER = "never"
    """The user chose to have the sender's mail junked."""
    RESCUED = "rescued"
    JUNKED = "junked"
    JUNKED_FORGERY = "junked-forgery"
    """All that the user junked had failed authentication, so it says nothing of the real sender's mail."""


class Preference(msgspec.Struct, frozen=True, gc=False, array_like=True):
    wish: Wish
    moves: int
    direct_moves: int
    """The moves of mail that was not bulk. Junking a shop's offers says nothing of its receipts."""


class _File(msgspec.Struct):
    format: Literal[1]
    users: frozenset[str]
    keys: bytes
    """The hash of each user and sender, sorted, as 64-bit numbers. Arrays load at once, however long."""
    positions: bytes
    """For each key, the position of its preference in `distinct`, as 32-bit numbers."""
    distinct: list[Preference]


class Preferences:
    """The published table of every user's preferences."""

    def __init__(self, file: _File | None = None) -> None:
        self._file = file or _File(1, frozenset(), b"", b"", [])
        self._keys = memoryview(self._file.keys).cast("Q")
        self._positions = memoryview(self._file.positions).cast("I")

    @classmethod
    def of(cls, entries: Iterable[tuple[str, str, Preference]]) -> Self:
        """Build the table from users, senders and their preferences."""
        users, positions = set(), {}
        distinct: dict[Preference, int] = {}
        for user, sender, preference in entries:
            users.add(user)
            positions[_key(user, sender)] = distinct.setdefault(preference, len(distinct))
        keys = sorted(positions)
        packed = array("Q", keys).tobytes(), array("I", map(positions.__getitem__, keys)).tobytes()
        return cls(_File(1, frozenset(users), *packed, list(distinct)))

    @classmethod
    def loads(cls, data: bytes) -> Self:
        return cls(msgspec.msgpack.decode(data, type=_File))

    def dumps(self) -> bytes:
        return msgspec.msgpack.encode(self._file)

    def concerning(self, message: Message, recipient: str) -> Iterator[tuple[str, Preference]]:
        """The recipient's preferences for the message's address, domains and list, each with that name."""
        for user in self._file.users.intersection(user_names(recipient)):
            for sender in (*names_of(message.sender), list_name(message)):
                key = _key(user, sender)
                at = bisect_left(self._keys, key)
                if at < len(self._keys) and self._keys[at] == key:
                    yield sender, self._file.distinct[self._positions[at]]


def personal(case: Case, recipient: str, snapshots: "Snapshots") -> Iterator[Adjustment]:
    """Follow what the recipient chose for this sender, or else what their moves show."""
    found = list(snapshots.preferences.concerning(case.message, recipient))
    for sender, preference in sorted(found, key=lambda each: each[1].moves > 0):
        wish, wanted = preference.wish, preference.wish in (Wish.ALWAYS, Wish.RESCUED)
        if _applies(preference, case):
            times = "once" if preference.moves == 1 else f"{preference.moves} times"
            act = _ACTS[wish].format(sender=sender, times=times)
            yield Adjustment(
                "preference", f"{recipient} {act}.", effect=Effect.HAM if wanted else Effect.SPAM
            )
            return


_ACTS = {
    Wish.ALWAYS: "chose always to receive mail from {sender}, and this message is authenticated",
    Wish.NEVER: "chose never to receive mail from {sender}",
    Wish.RESCUED: "marked mail from {sender} as good {times}, and this message is authenticated",
    Wish.JUNKED: "marked mail from {sender} as spam {times}",
    Wish.JUNKED_FORGERY: "marked unauthenticated mail from {sender} as spam {times}",
}


def takes_several_moves(message: Message, score: float | None) -> bool:
    """People junk used codes and old alerts to tidy up, so one such move says little of what they want."""
    return (score is None or score <= SURE_HAM) and not is_bulk(message)


def _applies(preference: Preference, case: Case) -> bool:
    if preference.wish is Wish.NEVER:
        return True
    authenticated = is_authenticated(case.message.sender, case.facts)
    if preference.wish in (Wish.ALWAYS, Wish.RESCUED):
        return authenticated
    if preference.wish is Wish.JUNKED_FORGERY and authenticated:
        return False
    if is_bulk(case.message):
        return True
    several = takes_several_moves(case.message, case.result.score)
    return preference.direct_moves >= (MOVES_WHEN_SURE if several else 1)


def _key(user: str, sender: str) -> int:
    return int.from_bytes(blake2b(f"{user} {sender}".encode(errors="replace"), digest_size=8).digest())
