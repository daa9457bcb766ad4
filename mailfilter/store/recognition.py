"""Finding the identity under which the store knows a message, so that no message is stored twice.

What release 0.1.0 stored keeps that release's identities, which are shorter than today's. A store that holds
none of them is asked once, and its mail is never read in the former way.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from sqlalchemy import Connection, func, select

from mailfilter.mail.identity import DIGITS
from mailfilter.mail.message import Message
from mailfilter.mail.report_safe import unwrapped
from mailfilter.processes.attempts import attempt
from mailfilter.scoring.calls import PART_ERRORS
from mailfilter.store import examples
from mailfilter.store.database import Database
from mailfilter.store.schema import labels

_FORMER_SEPARATOR = re.compile(rb"\n(?=From (?:.{0,300}\d:\d\d.{0,80}|\S{0,300} ?\r?)\n>?[!-9;-~]{1,80}:)")
"""Where 0.1.0 ended a message of an mbox, although some of these lines belong to its body."""
_SEPARATORS_TRIED = 3


class Recognition:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._latest: Message | None = None

    def as_stored(self, message: Message) -> Message:
        """Give a message the identity that it has here. Returns it out of any report that wraps it."""
        original = unwrapped(message)
        if message is not self._latest and not is_former(message.identity):
            message.identity = self._former(message) or original.identity
        self._latest, original.identity = message, message.identity
        return original

    def _former(self, message: Message) -> str | None:
        if not self._holds_former:
            return None
        candidates = former_identities(message)
        with self._database.read() as db:
            return _first_known(db, candidates)

    @cached_property
    def _holds_former(self) -> bool:
        with self._database.read() as db:
            return _holds(db, former=True)


def is_former(identity: str) -> bool:
    return len(identity) != DIGITS


def former_identities(message: Message) -> list[str]:
    """What 0.1.0 may have called a message: as it lies, out of its report, or cut short in an mbox."""
    try:
        identities: list[str] = attempt("former-identity", _former_identities, message)
    except PART_ERRORS:
        return []
    return identities


def _former_identities(message: Message) -> list[str]:
    from mailfilter.store.former_identity import former_identity

    raw, original = bytes(message.raw), unwrapped(message)
    forms = [raw] if original is message else [raw, bytes(original.raw)]
    forms += [raw[: cut.end()] for cut in islice(_FORMER_SEPARATOR.finditer(raw), _SEPARATORS_TRIED)]
    return [identity for identity in map(former_identity, forms) if identity]


def every_identity(message: Message, *, former: bool = True) -> list[str]:
    """All that a store may call a message, with or without the identities of 0.1.0."""
    return [*(former_identities(message) if former else ()), unwrapped(message).identity]


def counterparts(db: Connection, others: Iterable[tuple[str, bytes | None]]) -> dict[str, str]:
    """Match another store's messages, by identity and body, to those that another release named here.

    A forgotten message has no body. So what is left unmatched is sought among this store's bodies.
    """
    held = {former: _holds(db, former=former) for former in (False, True)}
    found, unmatched = {}, set()
    for identity, raw in others:
        if not held[not is_former(identity)] or _first_known(db, [identity]):
            continue
        if raw is not None and (stored := _first_known(db, _other_identities(identity, raw))):
            found[identity] = stored
        else:
            unmatched.add(identity)
    sought = set(map(is_former, unmatched))
    own = [each for each in examples.oldest_first(db) if (not is_former(each.identity)) in sought]
    for example, raw in examples.with_bodies(db, own):
        found |= dict.fromkeys(
            unmatched.intersection(_other_identities(example.identity, raw)), example.identity
        )
    return found


def _other_identities(identity: str, raw: bytes) -> list[str]:
    return every_identity(Message(raw), former=not is_former(identity))


def _holds(db: Connection, *, former: bool) -> bool:
    current = func.length(labels.c.identity) == DIGITS
    return db.scalar(select(1).where(~current if former else current).limit(1)) is not None


def _first_known(db: Connection, identities: list[str]) -> str | None:
    """The first of these on which anybody has had a say, be it only to forget the message."""
    known = set(db.scalars(select(labels.c.identity).where(labels.c.identity.in_(identities))))
    return next((identity for identity in identities if identity in known), None)
