"""Following mail that leaves Junk, to tell a rescue from a deletion.

A message is rescued if its user keeps more copies of it than while it lay in Junk. A file's times do not
show that: Dovecot copies by hard link, so deleting the copy in Junk touches the original too.
"""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from mailfilter.labels import users
from mailfilter.labels.folders import Folder
from mailfilter.mail.message import Message
from mailfilter.mailboxes import Mail
from mailfilter.mailboxes.formats import read_file
from mailfilter.store.files import Seen
from mailfilter.store.recognition import every_identity, is_former

_SEARCHES = 3
"""A file that is renamed during a search may be missed, so a search is repeated if the folders changed."""
_NAME = re.compile(r"(?P<seconds>[0-9]+)(?:\.[^.:M]*M(?P<microseconds>[0-9]+))?")


class Arrival(NamedTuple):
    """A file in Junk, as it was when it was found."""

    path: str
    status: os.stat_result
    found: float


class _Copy(NamedTuple):
    message: Message
    path: str
    status: os.stat_result


def rescued(junk: Folder, departed: Sequence[Seen]) -> Iterator[tuple[Seen, Message]]:
    """Those of the messages gone from Junk that have since turned up in a folder where mail is kept."""
    departed = [seen for seen in departed if seen.identity]
    if departed and kept_mail_changed(junk, min(seen.arrived for seen in departed)):
        kept = _kept_copies(junk, departed)
        for seen in departed:
            copies = kept[seen.identity]
            touched = any(copy.status.st_ctime >= seen.arrived for copy in copies)
            if touched and len(copies) > (seen.copies or 0):
                yield seen, copies[0].message


def recounted(junk: Folder, present: Sequence[Seen], arrivals: Mapping[int, Arrival]) -> list[Seen]:
    """The files in Junk with their copies counted. No count rises, since a new copy may begin a rescue.

    A file gets its first count only if it is among the `arrivals`. Any other may have left Junk already.
    """
    kept = _kept_copies(junk, present)
    counted = []
    for seen in present:
        copies, arrival = kept[seen.identity], arrivals.get(seen.name)
        if seen.copies is None and not arrival:
            continue
        count = _count_at(arrival, copies) if arrival else len(copies)
        if seen.copies is None or count < seen.copies:
            counted.append(seen._replace(copies=count))
    return counted


def _count_at(arrival: Arrival, copies: Sequence[_Copy]) -> int:
    """How many of the copies were there when the file was found. Its user may have moved it back since."""
    before = arrival.status
    links = [copy.status.st_nlink for copy in copies if os.path.samestat(copy.status, before)]
    gained = max(links, default=before.st_nlink) - before.st_nlink
    return max(len(copies) - max(gained, sum(_came_since(arrival, copy) for copy in copies)), 0)


def _came_since(arrival: Arrival, copy: _Copy) -> bool:
    """A new flag changes an old copy's time too, but its name stays older than the one in Junk."""
    since = max(arrival.status.st_ctime, arrival.found - 1)  # A file's clock is coarser than ours.
    return copy.status.st_ctime > since and _named_at(copy.path) >= _named_at(arrival.path)


def _named_at(path: str) -> float:
    """When a Maildir's file got its name, as the name says. One that does not say counts as the latest."""
    named = _NAME.match(os.path.basename(path))
    return int(named["seconds"]) + int(named["microseconds"] or 0) / 1e6 if named else math.inf


def kept_mail_changed(junk: Folder, since: float) -> bool:
    return any(users.changed_at(folder) >= since for folder in users.kept_folders(junk))


def _kept_copies(junk: Folder, files: Sequence[Seen]) -> dict[str | None, list[_Copy]]:
    """Each message's copies in the folders where mail is kept."""
    for _ in range(_SEARCHES):
        stamps = {folder: users.changed_at(folder) for folder in users.kept_folders(junk)}
        found = _search(stamps, files)
        if all(users.changed_at(folder) == stamp for folder, stamp in stamps.items()):
            break
    return found


def _search(folders: Iterable[str], files: Sequence[Seen]) -> dict[str | None, list[_Copy]]:
    """Only files of the same size or time are opened, so the rest of a user's mail is never read."""
    wanted = {seen.identity for seen in files if seen.identity}
    sizes, times = {seen.size for seen in files}, {seen.modified // 10**9 for seen in files}
    former = any(map(is_former, wanted))
    found: dict[str | None, list[_Copy]] = defaultdict(list)
    for folder in folders:
        for path, status in _statuses(folder):
            if status.st_size in sizes or int(status.st_mtime) in times:
                for message in (Message(mail.raw) for mail in read_file(path) if isinstance(mail, Mail)):
                    for identity in wanted.intersection(every_identity(message, former=former)):
                        found[identity].append(_Copy(message, path, status))
    return found


def _statuses(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(OSError):
        for entry in users.messages(folder):
            with suppress(FileNotFoundError):
                yield entry.path, entry.stat()
