"""How much each of our own accounts has sent in the last hour, counted across this node's workers."""

import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from mailfilter.api.envelope import Envelope
from mailfilter.mail.recipients import mailbox
from mailfilter.scratchpad import Scratchpad

_SCHEMA = """
CREATE TABLE IF NOT EXISTS sent (
    account TEXT, minute INTEGER, recipients INTEGER, spam INTEGER, PRIMARY KEY (account, minute)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS sent_by_minute ON sent (minute);
"""
_ADD = """
INSERT INTO sent VALUES (?, ?, ?, ?) ON CONFLICT (account, minute)
DO UPDATE SET recipients = recipients + excluded.recipients, spam = spam + excluded.spam
"""
_SUM = "SELECT total(recipients), total(spam) FROM sent WHERE account = ? AND minute > ?"
_WAIT_SECONDS = 0.1


class Volume(NamedTuple):
    recipients: int
    spam: int


def account_of(envelope: Envelope) -> str:
    """The login. Where the mail server gives none, it is the envelope sender, or else the client."""
    return mailbox(envelope.user or envelope.sender) or envelope.client or envelope.peer


class Accounts:
    """Any failure is an OSError."""

    def __init__(self, state: Path) -> None:
        self._file = Scratchpad(state / "outbound.sqlite", _SCHEMA, wait=_WAIT_SECONDS)

    def last_hour(self, account: str) -> Volume:
        if not self._file.path.exists():
            return Volume(0, 0)
        with self._file.transaction() as db:
            return _last_hour(db, account)

    def add(self, account: str, sent: Volume) -> Volume:
        """Returns the volume of the last hour, with this message."""
        with self._file.transaction() as db:
            db.execute("DELETE FROM sent WHERE minute <= ?", (_minute() - 60,))
            db.execute(_ADD, (account, _minute(), *sent))
            return _last_hour(db, account)

    def reset(self, account: str) -> int:
        if not self._file.path.exists():
            return 0
        with self._file.transaction() as db:
            return db.execute("DELETE FROM sent WHERE account = ?", (account,)).rowcount


def _last_hour(db: sqlite3.Connection, account: str) -> Volume:
    return Volume(*map(int, db.execute(_SUM, (account, _minute() - 60)).fetchone()))


def _minute() -> int:
    return int(time.time() // 60)
