"""Keeping this node's copy of what the store knows of senders (adjust/senders/known.py) up to date."""

import time

from mailfilter.adjust.senders.known import SCHEMA, key, senders_file
from mailfilter.config import Config
from mailfilter.scratchpad import Scratchpad
from mailfilter.store import origins, sightings
from mailfilter.store.database import Database

_PAGE = 20_000


class KnownSenders:
    """Several processes may write the copy. There is no file until there is something to put in it."""

    def __init__(self, config: Config, database: Database) -> None:
        self._config, self._database = config, database
        self._path = senders_file(config.state)
        self._file = Scratchpad(self._path, SCHEMA, wait=30)
        self._labels: object = None

    def copy_sightings(self) -> bool:
        """Copy a page of those that have changed. True if more may be waiting."""
        with self._database.read() as db:
            latest = sightings.latest_revision(db)
            if not (latest or self._path.exists()):
                return False
            with self._file.transaction() as copy:
                revision = copy.execute("SELECT coalesce(max(revision), 0) FROM copied").fetchone()[0]
                if revision == latest:
                    return False
                if revision > latest:  # The store was emptied, or put back to an earlier state.
                    copy.execute("DELETE FROM seen")
                    revision = 0
                rows = sightings.since(db, revision, _PAGE)
                values = [
                    (key(*row[:3]), row.detail, int(row.first), int(row.expires), row.times) for row in rows
                ]
                copy.executemany("REPLACE INTO seen VALUES (?, ?, ?, ?, ?)", values)
                emptied = [each[:2] for each in values if not each[-1]]
                copy.executemany("DELETE FROM seen WHERE key = ? AND detail = ?", emptied)
                copy.execute("REPLACE INTO copied VALUES (1, ?)", (rows[-1].revision if rows else 0,))
        return len(rows) == _PAGE

    def copy_labels(self) -> None:
        """Count the labels again, if any have changed."""
        with self._database.read() as db:
            if (version := origins.version(db)) == self._labels and self._path.exists():
                return
            counts = origins.labelled(db, self._config.learning.agreeing_users)
        if counts or self._path.exists():
            with self._file.transaction() as copy:
                copy.execute("DELETE FROM labelled")
                rows = [(key(*each[:3]), *numbers) for each, numbers in counts.items()]
                copy.executemany("INSERT INTO labelled VALUES (?, ?, ?, ?)", rows)
        self._labels = version

    def expire(self) -> None:
        with self._database.write() as db:
            sightings.expire(db)
            origins.remove_orphans(db)
        if self._path.exists():
            with self._file.transaction() as copy:
                copy.execute("DELETE FROM seen WHERE expires < ?", (time.time(),))
