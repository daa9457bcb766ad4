"""The quarantine's contents for a process that is asked again and again. A file is read once per change."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mailfilter.admin.quarantine import summary
from mailfilter.api.errors import MailfilterError
from mailfilter.config import Config
from mailfilter.delivery.quarantine import Quarantine, StoredFile
from mailfilter.store.record import Query, Record


class _Entry(NamedTuple):
    record: Record
    columns: dict[str, str]
    size: int


class HeldIndex:
    """Threads may share it."""

    def __init__(self, config: Config, damaged: Callable[[str], None]) -> None:
        self._quarantine, self._damaged = Quarantine(config), damaged
        self._known: dict[StoredFile, _Entry | None] = {}

    def search(self, query: Query) -> Iterator[Record]:
        """Newest first. Files are read only as far as the caller goes."""
        files = sorted(self._quarantine.files(), reverse=True)
        if len(self._known) > 2 * len(files):
            self._known = {file: self._known[file] for file in files if file in self._known}
        known, matches = self._known, query.matcher()
        for file in files:
            entry = known[file] if file in known else known.setdefault(file, self._read(file))
            if entry and matches(entry.record, entry.columns):
                if _has_lost_recipients(file, entry):
                    entry = known[file] = self._read(file)
                if entry and matches(entry.record, entry.columns):
                    yield entry.record

    def warm(self) -> None:
        """Read every file now, so that the first user to come need not wait for that."""
        for _ in self.search(Query()):
            pass

    def _read(self, file: StoredFile) -> _Entry | None:
        try:
            held = file.held()
            size = held.path.stat().st_size  # first, so that a change while we read shows the next time
            record = summary(held)
        except FileNotFoundError:  # released or expired meanwhile
            return None
        except (MailfilterError, PermissionError) as error:
            self._damaged(str(error))
            return None
        return _Entry(record, record.searchable(), size)


def _has_lost_recipients(file: StoredFile, entry: _Entry) -> bool:
    """A release to some recipients shortens the file. Its inode is no sign, since inodes are used again."""
    try:
        return (
            len(entry.record.recipients) > 1 and os.stat(f"{file.folder}/{file.name}").st_size != entry.size
        )
    except FileNotFoundError:
        return True
