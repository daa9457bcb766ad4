"""This node's copy of what the store knows of senders.

It is a SQLite file under STATE/published. The learner adds what has changed, and workers look up single
rows without waiting for it, so neither time nor memory grows with the site.
"""

import logging
import os
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from mailfilter.adjust.senders.sightings import SITE, Kind
from mailfilter.durations import DAY

SCHEMA = """
CREATE TABLE IF NOT EXISTS seen (
    key TEXT, detail TEXT, first INTEGER, expires INTEGER, times INTEGER, PRIMARY KEY (key, detail)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS labelled (
    key TEXT PRIMARY KEY, ham INTEGER, spam INTEGER, reports INTEGER
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS copied (id INTEGER PRIMARY KEY, revision INTEGER);
"""
ESTABLISHED_DAYS = 14
ESTABLISHED_TIMES = 3
_MOST_DETAILS = 50

log = logging.getLogger(__name__)


class Acquaintance(NamedTuple):
    first: float
    times: int

    @property
    def days(self) -> int:
        """How long ago it was first seen."""
        return int((time.time() - self.first) // DAY)

    @property
    def established(self) -> bool:
        return self.days >= ESTABLISHED_DAYS and self.times >= ESTABLISHED_TIMES


def senders_file(state: Path) -> Path:
    return state / "published" / "senders.sqlite"


def key(kind: str, owner: str, name: str) -> str:
    return f"{kind}\t{owner}\t{name}"


class Known:
    """With no file, or one that cannot be read, nothing is known."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._process = 0
        self._trouble = ""
        self._together = False

    def __bool__(self) -> bool:
        return self._path is not None

    def __enter__(self) -> None:
        """The look-ups within share one transaction, since its locks cost more than a look-up does."""
        self._together = True

    def __exit__(self, *_: object) -> None:
        self._together = False
        if self._connection and self._connection.in_transaction:
            self._connection.execute("COMMIT")  # `commit` would compile the statement each time

    def seen(self, kind: Kind, owner: str, name: str) -> Acquaintance | None:
        rows = self._rows("SELECT first, times FROM seen WHERE key = ?", key(kind, owner, name))
        return Acquaintance(*rows[0]) if rows else None

    def details(self, kind: Kind, owner: str, name: str) -> list[str]:
        query = f"SELECT detail FROM seen WHERE key = ? LIMIT {_MOST_DETAILS}"
        return [row[0] for row in self._rows(query, key(kind, owner, name))]

    def labelled(self, kind: Kind, owner: str, name: str) -> tuple[int, int]:
        """How many ham and spam labels count. Against an established sender, users' reports do not."""
        ham, spam, reports = self._labels(kind, owner, name)
        return ham, spam if not reports or self.established(kind, name) else spam + reports

    def junked(self, kind: Kind, name: str) -> bool:
        """Whether the administrator, or enough users, have labelled any of its mail as spam."""
        return any(self._labels(kind, SITE, name)[1:])

    def established(self, kind: Kind, name: str) -> bool:
        """Whether this address, domain or list has been authenticating here for some time."""
        seen = self.seen(kind, SITE, name)
        return seen is not None and seen.established

    def _labels(self, kind: Kind, owner: str, name: str) -> tuple[int, ...]:
        rows = self._rows("SELECT ham, spam, reports FROM labelled WHERE key = ?", key(kind, owner, name))
        return tuple(rows[0]) if rows else (0, 0, 0)

    def _rows(self, query: str, wanted: str) -> list[sqlite3.Row]:
        if self._path is None:
            return []
        try:
            return self._reader(self._path).execute(query, (wanted,)).fetchall()
        except UnicodeError:
            return []
        except sqlite3.Error as error:
            if self._trouble != (trouble := str(error)):
                log.error("cannot read %s: %s", self._path, trouble)
            self._connection, self._trouble = None, trouble
            return []

    def _reader(self, path: Path) -> sqlite3.Connection:
        if self._connection and self._connection.in_transaction:
            return self._connection
        if self._connection is None or self._process != os.getpid():  # It must not cross a fork.
            address = f"{path.absolute().as_uri()}?mode=ro"
            self._connection = sqlite3.connect(address, timeout=0.05, uri=True, check_same_thread=False)
            self._process = os.getpid()
        if self._together:
            self._connection.execute("BEGIN")
        return self._connection
