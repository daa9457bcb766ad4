"""Following mail that leaves Junk, to tell a rescue from a deletion.

A message is rescued if its user keeps more copies of it than while it lay in Junk. A file's times do not
show that: Dovecot copies by hard link, so deleting the copy in Junk touches the original too.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mailfilter.labels import users
from mailfilter.labels.folders import Folder
from mailfilter.mail.message import Message
from mailfilter.mailboxes import Mail
from mailfilter.mailboxes.formats import read_file
from mailfilter.store.files import Seen
from mailfilter.store.recognition import every_identity, is_former


def rescued(junk: Folder, departed: Sequence[Seen]) -> Iterator[Message]:
    """Those of the messages gone from Junk that have since turned up in a folder where mail is kept."""
    departed = [seen for seen in departed if seen.identity]
    if departed and kept_mail_changed(junk, min(seen.arrived for seen in departed)):
        kept = _kept_copies(junk, departed)
        for seen in departed:
            copies = kept[seen.identity]
            if len(copies) > (seen.copies or 0) and any(touched >= seen.arrived for _, touched in copies):
                yield copies[0][0]


def recounted(junk: Folder, present: Sequence[Seen]) -> list[Seen]:
    """The files in Junk with their copies counted. No count rises, since a new copy may begin a rescue."""
    kept = _kept_copies(junk, present)
    counts = [(seen, len(kept[seen.identity])) for seen in present]
    return [
        seen._replace(copies=count) for seen, count in counts if seen.copies is None or count < seen.copies
    ]


def kept_mail_changed(junk: Folder, since: float) -> bool:
    return any(users.changed_at(folder) >= since for folder in users.kept_folders(junk))


def _kept_copies(junk: Folder, files: Sequence[Seen]) -> dict[str | None, list[tuple[Message, float]]]:
    """Each message's copies, with when their files were last touched.

    Only files of the same size or time are opened, so the rest of a user's mail is never read.
    """
    wanted = {seen.identity for seen in files if seen.identity}
    sizes, times = {seen.size for seen in files}, {seen.modified // 10**9 for seen in files}
    former = any(map(is_former, wanted))
    found: dict[str | None, list[tuple[Message, float]]] = defaultdict(list)
    for folder in users.kept_folders(junk):
        for path, status in _statuses(folder):
            if status.st_size in sizes or int(status.st_mtime) in times:
                for message in (Message(mail.raw) for mail in read_file(path) if isinstance(mail, Mail)):
                    for identity in wanted.intersection(every_identity(message, former=former)):
                        found[identity].append((message, status.st_ctime))
    return found


def _statuses(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(OSError):
        for entry in users.messages(folder):
            with suppress(FileNotFoundError):
                yield entry.path, entry.stat()
