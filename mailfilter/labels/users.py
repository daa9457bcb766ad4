"""Users' own Maildirs: finding them by glob, and listing them."""

import fnmatch
import glob
import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mailfilter.config import Config
from mailfilter.durations import DAY
from mailfilter.labels.folders import Folder, printable_path
from mailfilter.mailboxes import Reason, Skipped
from mailfilter.mailboxes.flags import trashed_in_maildir
from mailfilter.mailboxes.names import Role, role_of
from mailfilter.store.lesson import source_of


def junk_folders(config: Config) -> list[Folder]:
    """What the globs match, and as `closed` each directory on the way that cannot be read."""
    return [
        Folder(path, "spam", owner(path, _wild(pattern, path)), "junk" if reached else "closed")
        for pattern in config.learning.junk_folders
        for path, reached in _expand(pattern.parts[0], pattern.parts[1:])
    ]


def owner(junk: str, wild: Sequence[str]) -> str:
    """The source that a Junk folder speaks as. `wild` are the names above it that wildcards stood for."""
    named = [part for part in Path(junk).parts[:-1] if part.lower().lstrip(".") not in ("maildir", "mail")]
    return source_of(printable_path("@".join(reversed(wild[-2:] or named[-1:]))))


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
    if folder.kind == "junk" and is_other_format(folder.path):
        yield Skipped(folder.path, Reason.NOT_MAILDIR)
        return
    horizon = time.time() - (config.learning.ham_from_inbox_days or 0) * DAY
    try:
        for entry in messages(folder.path):
            with suppress(FileNotFoundError):
                if folder.kind != "inbox" or ("S" in _flags(entry) and entry.stat().st_mtime <= horizon):
                    yield entry.path
    except OSError:
        yield Skipped(folder.path, Reason.UNREADABLE)


def is_other_format(folder: str) -> bool:
    """Whether a folder holds mail, but not as a Maildir does. Dovecot's sdbox and mdbox are such formats."""
    with suppress(OSError):
        if not any(os.path.lexists(f"{folder}/{part}") for part in ("cur", "new", "tmp")):
            return bool(os.listdir(folder))
    return False


def kept_folders(junk: Folder) -> set[str]:
    """The same user's inbox, and their folders that are not for trash, junk, drafts or sent mail."""
    root = os.path.dirname(junk.path)
    return {root, *_subfolders(root, Role.KEPT)} - {junk.path}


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


def _wild(pattern: Path, junk: str) -> list[str]:
    above = Path(junk).parts[:-1]
    return [part for part, mask in zip(above, pattern.parts, strict=False) if glob.has_magic(mask)]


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


def messages(folder: str) -> Iterator[os.DirEntry[str]]:
    """A Maildir's files, but for those that are marked as deleted."""
    # Links are not followed: the daemon may be able to read more than the user who made them.
    # `new` comes first, so that a message which moves to `cur` meanwhile is not missed.
    for part in (f"{folder}/new", f"{folder}/cur"):
        if not os.path.islink(part):
            with suppress(FileNotFoundError), os.scandir(part) as entries:
                for entry in entries:
                    if entry.is_file(follow_symlinks=False) and not trashed_in_maildir(entry.name):
                        yield entry


def _flags(entry: os.DirEntry[str]) -> str:
    return entry.name.partition(":2,")[2]
