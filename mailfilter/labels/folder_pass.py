"""One pass over one folder: learn the files that are new or changed, and notice those that are gone."""

import logging
import os
import time
from collections.abc import Collection, Container, Iterable
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from mailfilter.api.progress import Progress
from mailfilter.labels import rescues, users
from mailfilter.labels.filing import filed_by_program
from mailfilter.labels.folders import Folder, printable_path
from mailfilter.labels.intake import Intake
from mailfilter.labels.lessons import last_message, teachable
from mailfilter.mail.marks import marked_as_spam
from mailfilter.mail.message import Message
from mailfilter.mailboxes import Reason, Skipped
from mailfilter.mailboxes.flags import junk_in_maildir
from mailfilter.mailboxes.formats import read_file
from mailfilter.mailboxes.tree import pick
from mailfilter.store import ledger
from mailfilter.store.database import batches
from mailfilter.store.files import FolderIndex, Seen, key
from mailfilter.store.node import Node

UNREAD = (-1, 0)
"""The size and time noted for a file that was not read. No file has them, so it is tried again."""

log = logging.getLogger(__name__)


class FolderPass:
    def __init__(self, node: Node, folder: Folder, progress: Progress) -> None:
        self._node, self._folder = node, folder
        self._progress = partial(progress, f"Reading {os.path.basename(folder.path)}")
        self._index = FolderIndex(node.key, folder.name)
        self._intake = Intake(node)
        self._seen: list[Seen] = []
        self._unmeant: list[str] = []
        self._gone: Iterable[int] = ()
        self._present: set[str] = set()
        self._arrivals: dict[int, rescues.Arrival] = {}
        self._uncounted: set[int] = set()
        """The files in Junk whose copies an earlier pass did not get to count."""
        self._junk_changed = 0.0

    def whole(self, busy: Container[str] = (), arrived: float = 0) -> None:
        """List the folder. `busy` files are still being written; nothing new came before `arrived`."""
        started = time.time()
        self._progress(0, None)
        with self._node.database.read() as db:
            known, listed = self._index.stamps(db, None), self._index.listed_at(db)
            if self._folder.kind == "junk":
                self._uncounted = {seen.name for seen in self._index.maybe_copied(db) if seen.copies is None}
                self._junk_changed = users.changed_at(self._folder.path)
        plain = self._folder.kind in ("plain", "reports")
        listing = self._folder.listing() if plain else users.listing(self._node.config, self._folder)
        self._compare(listing, known, busy, max(arrived, listed or 0), first=listed is None)
        if self._folder.kind == "junk":
            self._count_copies(listed or 0)
        with self._node.database.write() as db:
            self._index.mark_listed(db, started)

    def only(self, paths: Collection[str]) -> None:
        """Look at paths where something has just happened."""
        with self._node.database.read() as db:
            known = self._index.stamps(db, [key(path) for path in paths])
        self._compare(self._folder.sift(pick(self._folder.path, sorted(paths))), known, (), 0, first=False)

    def _compare(
        self,
        listing: Iterable[str | Skipped],
        known: dict[int, int],
        busy: Container[str],
        since: float,
        first: bool,
    ) -> None:
        fresh: list[tuple[str, bool]] = []
        blind = False
        for number, entry in enumerate(listing):
            if number % 1000 == 999:
                self._progress(number, None)
            path = entry if isinstance(entry, str) else entry.path
            before, now = known.pop(key(path), None), _stamp(entry)
            if isinstance(now, Skipped):
                blind |= now.reason is Reason.UNREADABLE and (
                    path == self._folder.path or os.path.isdir(path)
                )
                if before != hash(UNREAD):
                    self._seen.append(self._skip(now, Seen(key(path), *UNREAD, 0)))
            elif now != before and path not in busy:
                fresh.append((path, before is not None))
            elif self._uncounted and key(path) in self._uncounted:
                with suppress(FileNotFoundError):
                    self._arrivals[key(path)] = rescues.Arrival(path, os.stat(path), time.time())
        gone = {} if blind else known  # what cannot be listed may well be there
        former_names = {stamp: name for name, stamp in gone.items()}
        for done, (path, was_known) in enumerate(fresh):
            self._progress(done, len(fresh))
            with suppress(FileNotFoundError):
                status = os.stat(path)
                former = former_names.get(hash((status.st_size, status.st_mtime_ns)))
                if self._folder.kind == "junk":
                    self._arrivals[key(path)] = rescues.Arrival(path, status, time.time())
                    if former and self._follow_rename(former, path):
                        continue
                # On a first listing, any label that this folder gave came from an earlier copy of it.
                repeat = first or former is not None
                self._read(path, status, since, repeat, self._before(key(path)) if was_known else None)
        self._leave(gone)
        if self._seen or gone:
            self._flush()

    def _read(
        self, path: str, status: os.stat_result, since: float, repeat: bool, before: Seen | None
    ) -> None:
        at = min(max(status.st_ctime, since), time.time())
        seen = Seen(key(path), status.st_size, status.st_mtime_ns, status.st_ctime)
        repeat = repeat or bool(before and before.identity)
        reports = self._folder.kind == "reports"
        grown = before and 0 < before.size < seen.size
        last = last_message(path, before.size, reports=reports) if before and grown else None
        cut_short = last and self._intake.as_stored(last).identity
        told = {before and before.skipped}
        for number, item in enumerate(teachable(self._folder.vet(read_file(path)), reports=reports)):
            if number:
                self._progress(number, None)
            if isinstance(item, Skipped):
                if not os.path.lexists(path):  # it was moved on meanwhile
                    return
                seen = self._skip(item, seen, quietly=item.reason in told)
                told.add(item.reason)
                continue
            self._intake.as_stored(item)
            seen = seen._replace(identity=item.identity)
            self._present.add(item.identity)
            cut_short = None if cut_short == item.identity else cut_short
            if self._folder.kind != "junk":
                self._teach(item, path, at, status.st_mtime, repeat)
            elif self._teach_junked(item, path, status, since, at, repeat) or status.st_nlink > 1:
                seen = seen._replace(copies=None)
            if self._intake.full:
                self._flush()
        if seen.skipped == Reason.UNREADABLE:
            seen = seen._replace(size=UNREAD[0], modified=UNREAD[1])
        self._unmeant += [cut_short] if cut_short else []
        self._seen.append(seen)

    def _teach(self, message: Message, path: str, at: float, delivered: float, repeat: bool) -> None:
        folder = self._folder
        if folder.kind not in ("sent", "inbox"):
            self._intake.add(message, folder.label, folder.source, at, repeat=repeat)
        elif junk_in_maildir(path):  # It may have been learned before it was flagged.
            self._unmeant += [message.identity] if self._said(message) == "ham" else []
        elif not marked_as_spam(message):
            self._intake.add_presumed_ham(message, folder.source, min(at, delivered))

    def _teach_junked(
        self, message: Message, path: str, status: os.stat_result, since: float, at: float, repeat: bool
    ) -> bool:
        """Learn a message if a person put it in Junk. No program puts one back that was rescued."""
        with self._node.database.read() as db:
            filed = filed_by_program(db, message, path, status, since)
        if moved := not filed or self._said(message) == "ham":
            self._intake.add(message, "spam", self._folder.source, at, repeat=repeat)
        return moved

    def _said(self, message: Message) -> str | None:
        with self._node.database.read() as db:
            return ledger.said(db, message.identity, self._folder.source)

    def _follow_rename(self, former: int, path: str) -> bool:
        """Opening a message in Junk renames it. What was found when it arrived cannot be found again."""
        if not ((seen := self._before(former)) and seen.identity):
            return False
        self._seen.append(seen._replace(name=key(path)))
        self._present.add(seen.identity)
        return True

    def _count_copies(self, listed: float) -> None:
        with self._node.database.read() as db:
            present = self._index.maybe_copied(db)
        uncounted = any(seen.copies is None for seen in present)
        if uncounted or (present and rescues.kept_mail_changed(self._folder, listed - 1)):
            counted = rescues.recounted(self._folder, present, self._arrivals)
            with self._node.database.write() as db:
                self._index.put(db, counted)

    def _leave(self, gone: Collection[int]) -> None:
        if self._folder.kind == "junk" and gone:
            with self._node.database.read() as db:
                departed = [seen for names in batches(gone) for seen in self._index.get(db, names)]
            departed = [seen for seen in departed if seen.identity not in self._present]
            missing = {seen.name for seen in departed}
            for seen, message in rescues.rescued(self._folder, departed):
                missing.remove(seen.name)
                self._intake.add(message, "ham", self._folder.source, time.time())
                if self._intake.full:
                    self._flush()
            # A file that was renamed during this pass only seems to be gone, so the next pass looks again.
            if users.changed_at(self._folder.path) != self._junk_changed:
                gone = set(gone) - missing
        self._gone = gone

    def _before(self, name: int) -> Seen | None:
        with self._node.database.read() as db:
            return next(iter(self._index.get(db, [name])), None)

    def _skip(self, skipped: Skipped, seen: Seen, quietly: bool = False) -> Seen:
        if not quietly:
            routine = skipped.reason in (Reason.INDEX, Reason.TEMPORARY, Reason.DELETED)
            level = logging.INFO if routine else logging.WARNING
            log.log(level, "skipped %s", skipped, extra={"reason": skipped.reason})
        return seen._replace(skipped=skipped.reason.value, path=printable_path(skipped.path))

    def _flush(self) -> None:
        def note_files(db: Connection) -> None:
            for identity in self._unmeant:
                ledger.retract(db, identity, self._folder.source)
            self._index.remove(db, self._gone)
            self._index.put(db, self._seen)

        self._intake.flush(note_files)
        self._seen, self._unmeant = [], []


def _stamp(entry: str | Skipped) -> int | Skipped | None:
    """A hash of the file's size and time, as the index gives it. None if the file has gone."""
    if isinstance(entry, Skipped):
        return entry
    try:
        status = os.stat(entry)
    except FileNotFoundError:
        return None
    except OSError:
        return Skipped(entry, Reason.UNREADABLE)
    return hash((status.st_size, status.st_mtime_ns))
