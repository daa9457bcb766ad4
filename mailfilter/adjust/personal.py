"""Each user's own preference for a sender or a list, which changes nobody else's mail."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from enum import StrEnum
from hashlib import blake2b
from typing import TYPE_CHECKING, Literal, Self

import msgspec

from mailfilter.adjust.adjustment import Adjustment, Case, Effect
from mailfilter.adjust.evidence import evidence
from mailfilter.api.facts import is_authenticated
from mailfilter.mail.mailings import is_bulk, list_name
from mailfilter.mail.message import Message
from mailfilter.mail.recipients import names_of, user_names
from mailfilter.scoring.result import NEUTRAL, shifted

if TYPE_CHECKING:
    from mailfilter.adjust.snapshots import Snapshots

MOVES_WHEN_SURE = 3
"""How many moves it takes to turn away mail that is not bulk and that the model calls ham, not `unsure`."""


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


_WISHES = list(Wish)


class UserTable(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """One user's preferences as arrays, which a worker loads at once however long they are."""

    stamp: str
    """It differs whenever the user's moves do, so that only their table need be built again."""
    senders: bytes
    """The hash of each sender, sorted, as 64-bit numbers."""
    preferences: bytes
    """For each sender, the three fields of its preference as 16-bit numbers."""

    @classmethod
    def of(cls, stamp: str, preferences: Iterable[tuple[str, Preference]]) -> Self:
        rows = sorted(
            (_hash(sender), _WISHES.index(each.wish), each.moves, each.direct_moves)
            for sender, each in preferences
        )
        numbers = array("H", [min(number, 0xFFFF) for row in rows for number in row[1:]])
        return cls(stamp, array("Q", [row[0] for row in rows]).tobytes(), numbers.tobytes())

    def find(self, names: Iterable[str]) -> Iterator[tuple[str, Preference]]:
        senders = memoryview(self.senders).cast("Q")
        for name in names:
            at = bisect_left(senders, key := _hash(name))
            if at < len(senders) and senders[at] == key:
                wish, moves, direct_moves = memoryview(self.preferences).cast("H")[3 * at : 3 * at + 3]
                yield name, Preference(_WISHES[wish], moves, direct_moves)


class Preferences(msgspec.Struct, frozen=True):
    """The published file of every user's preferences."""

    format: Literal[1] = 1
    users: dict[str, UserTable] = {}

    @classmethod
    def loads(cls, data: bytes) -> Self:
        return msgspec.msgpack.decode(data, type=cls)

    def dumps(self) -> bytes:
        return msgspec.msgpack.encode(self)

    def concerning(self, message: Message, recipient: str) -> Iterator[tuple[str, Preference]]:
        """The recipient's preferences for the message's address, domains and list, each with that name."""
        for user in dict.fromkeys(user_names(recipient)) if self.users else ():
            if table := self.users.get(user):
                yield from table.find((*names_of(message.sender), list_name(message)))


def personal(case: Case, recipient: str, snapshots: "Snapshots") -> Iterator[Adjustment]:
    """Follow what the recipient chose for this sender, or else what their moves show."""
    found = list(snapshots.preferences.concerning(case.message, recipient))
    for sender, preference in sorted(found, key=lambda each: each[1].moves > 0):
        wish, wanted = preference.wish, preference.wish in (Wish.ALWAYS, Wish.RESCUED)
        if _applies(preference, case, recipient, snapshots):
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


def takes_several_moves(case: Case, recipient: str, snapshots: "Snapshots") -> bool:
    """People junk used codes and old alerts to tidy up, so one such move says little of what they want."""
    if is_bulk(case.message):
        return False
    if (vote := case.result.score) is None or vote <= NEUTRAL:
        return True
    return shifted(vote, sum(each.log_odds for each in evidence(case, recipient, snapshots))) <= NEUTRAL


def _applies(preference: Preference, case: Case, recipient: str, snapshots: "Snapshots") -> bool:
    if preference.wish is Wish.NEVER:
        return True
    authenticated = is_authenticated(case.message.sender, case.facts)
    if preference.wish in (Wish.ALWAYS, Wish.RESCUED):
        return authenticated
    if preference.wish is Wish.JUNKED_FORGERY and authenticated:
        return False
    if is_bulk(case.message):
        return True
    several = takes_several_moves(case, recipient, snapshots)
    return preference.direct_moves >= (MOVES_WHEN_SURE if several else 1)


def _hash(sender: str) -> int:
    return int.from_bytes(blake2b(sender.encode(errors="replace"), digest_size=8).digest())
