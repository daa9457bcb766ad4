"""Users' own Maildirs: finding them by glob, listing them, and following mail that leaves Junk."""

import fnmatch
import glob
import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mailfilter.config import Config
from mailfilter.labels.folders import Folder, printable_path
from mailfilter.mail.message import Message
from mailfilter.mailboxes import Mail, Reason, Skipped
from mailfilter.mailboxes.formats import read_file
from mailfilter.mailboxes.names import Role, role_of
from mailfilter.store.files import Seen
from mailfilter.store.lesson import USER
from mailfilter.store.recognition import every_identity, is_former


def junk_folders(config: Config) -> list[Folder]:
    """What the globs match, and as `closed` each directory on the way that cannot be read."""
    return [
        Folder(path, "spam", USER + _user(pattern, Path(path)), "junk" if reached else "closed")
        for pattern in config.learning.junk_folders
        for path, reached in _expand(pattern.parts[0], pattern.parts[1:])
    ]


def ham_folders(config: Config, junk: Folder) -> list[Folder]:
    """The same user's folders that supply ham, where that is switched on."""
    root = os.path.dirname(junk.path)
    folders = []
    if config.learning.ham_from_sent:
        folders += [Folder(path, "ham", junk.source, "sent") for path in _subfolders(root, Role.SENT)]
    if config.learning.ham_from_inbox_days is not None:
        folders.append(Folder(root, "ham", junk.source, "inbox"))
    return folders


def listing(config: Config, folder: Folder) -> Iterator[str | Skipped]:
    """The messages that count: none marked as deleted, and in the inbox only those read and left there."""
    if folder.kind == "closed":
        yield Skipped(folder.path, Reason.UNREADABLE)
        return
    horizon = time.time() - (config.learning.ham_from_inbox_days or 0) * 86400
    try:
        for entry in _messages(folder.path):
            with suppress(FileNotFoundError):
                if folder.kind != "inbox" or ("S" in _flags(entry) and entry.stat().st_mtime <= horizon):
                    yield entry.path
    except OSError:
        yield Skipped(folder.path, Reason.UNREADABLE)


def rescued(junk: Folder, departed: Sequence[Seen]) -> Iterator[Message]:
    """Those of the messages gone from Junk that have since turned up in a folder where mail is kept.

    Only files of the same size or time are opened, so the rest of a user's mail is never read.
    """
    wanted = {seen.identity: seen.arrived for seen in departed if seen.identity}
    if not wanted:
        return
    sizes, times = {seen.size for seen in departed}, {seen.modified // 10**9 for seen in departed}
    earliest, former = min(wanted.values()), any(map(is_former, wanted))
    root = os.path.dirname(junk.path)
    for folder in {root, *_subfolders(root, Role.KEPT)} - {junk.path}:
        if changed_at(folder) < earliest:
            continue
        for entry, status in _statuses(folder):
            if status.st_ctime >= earliest and (status.st_size in sizes or int(status.st_mtime) in times):
                for mail in read_file(entry.path):
                    if isinstance(mail, Mail):
                        message = Message(mail.raw)
                        known = every_identity(message, former=former)
                        if any(status.st_ctime >= wanted[each] for each in known if each in wanted):
                            yield message


def changed_at(folder: str) -> float:
    """When a message last came, went or changed its flags."""
    latest = 0.0
    for part in ("new", "cur"):
        with suppress(OSError):
            latest = max(latest, os.stat(f"{folder}/{part}").st_ctime)
    return latest


def _expand(base: str, masks: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """`glob` would pass over a closed Maildir in silence."""
    try:
        if not masks:
            if stat.S_ISDIR(os.lstat(base).st_mode):
                yield base, True
            return
        os.stat(f"{base}/.")
        names = sorted(fnmatch.filter(os.listdir(base), masks[0])) if glob.has_magic(masks[0]) else [masks[0]]
    except PermissionError:
        yield base, False
        return
    except OSError:
        return
    for name in names:
        yield from _expand(os.path.join(base, name), masks[1:])


def _user(pattern: Path, junk: Path) -> str:
    wild = [part for part, mask in zip(junk.parts[:-1], pattern.parts, strict=False) if glob.has_magic(mask)]
    named = [part for part in junk.parts[:-1] if part.lower().lstrip(".") not in ("maildir", "mail")]
    return printable_path("@".join(reversed(wild[-2:] or named[-1:]))).lower()


def _subfolders(parent: str, role: Role) -> Iterator[str]:
    """Maildirs at any depth, in the Maildir++ layout or in nested directories."""
    with suppress(OSError), os.scandir(parent) as entries:
        for entry in entries:
            if entry.name not in ("cur", "new", "tmp") and entry.is_dir(follow_symlinks=False):
                own = role_of(entry.name)
                if own is role:
                    yield entry.path
                if own is Role.KEPT:
                    yield from _subfolders(entry.path, role)


def _messages(folder: str) -> Iterator[os.DirEntry[str]]:
    # Links are not followed: the daemon may be able to read more than the user who made them.
    # `new` comes first, so that a message which moves to `cur` meanwhile is not missed.
    for part in (f"{folder}/new", f"{folder}/cur"):
        if not os.path.islink(part):
            with suppress(FileNotFoundError), os.scandir(part) as entries:
                for entry in entries:
                    if entry.is_file(follow_symlinks=False) and "T" not in _flags(entry):
                        yield entry


def _statuses(folder: str) -> Iterator[tuple[os.DirEntry[str], os.stat_result]]:
    with suppress(OSError):
        for entry in _messages(folder):
            with suppress(FileNotFoundError):
                yield entry, entry.stat()


def _flags(entry: os.DirEntry[str]) -> str:
    return entry.name.partition(":2,")[2]
