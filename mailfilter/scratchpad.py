"""A SQLite file that a node's processes share, for what may be lost. A damaged one is started afresh."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mailfilter import disk


class Scratchpad:
    """`wait` is how many seconds a writer waits for another. Any failure is an OSError."""

    def __init__(self, path: Path, schema: str, *, wait: float) -> None:
        self.path, self._schema, self._wait = path, schema, wait
        self._connection: sqlite3.Connection | None = None
        self._opened = 0, 0

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._connect() as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection
        except sqlite3.Error as error:
            self._connection = None
            if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self._remove()
            raise OSError(f"{self.path}: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists():
            self._connection = None
            self._create()
        current = os.getpid(), self.path.stat().st_ino  # A connection must not cross a fork.
        if self._connection is None or self._opened != current:
            self._connection = None
            self._connection, self._opened = self._open(self.path), current
        return self._connection

    def _create(self) -> None:
        """The file gets its name only once it has its tables, since a reader may open it at any moment."""
        with disk.lock(disk.make_folder(self.path.parent) / f".{self.path.name}.lock", wait=True):
            if not self.path.exists():
                self._remove()  # SQLite would take the log of a deleted file for the new one's.
                with disk.replacing(self.path, sync=False) as draft:
                    self._open(Path(draft.name)).close()

    def _open(self, path: Path) -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=self._wait, isolation_level=None)
        connection.executescript(
            "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4000000;"
            f"{self._schema}; PRAGMA journal_mode = WAL"
        )
        return connection

    def _remove(self) -> None:
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
