"""The quarantine's contents for a process that is asked again and again. Each file is read only once."""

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


class HeldIndex:
    """Threads may share it. A file that was rewritten for fewer recipients has a new inode."""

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
            if entry and matches(*entry):
                yield entry.record

    def warm(self) -> None:
        """Read every file now, so that the first user to come need not wait for that."""
        for _ in self.search(Query()):
            pass

    def _read(self, file: StoredFile) -> _Entry | None:
        try:
            record = summary(file.held())
        except FileNotFoundError:  # released or expired meanwhile
            return None
        except (MailfilterError, PermissionError) as error:
            self._damaged(str(error))
            return None
        return _Entry(record, record.searchable())
