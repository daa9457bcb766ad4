"""Each user's own preference for a sender or a list, which changes nobody else's mail."""

from array import array
from collections.abc import Iterable
from enum import StrEnum
from hashlib import blake2b
from typing import Literal, Self

import msgspec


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


def _key(user: str, sender: str) -> int:
    return int.from_bytes(blake2b(f"{user} {sender}".encode(errors="replace"), digest_size=8).digest())
