"""Finding the files under a folder that may hold mail."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from operator import attrgetter

from mailfilter.mailboxes.items import Reason, Skipped

_PASSED_OVER = re.compile(
    r"""(?P<index>
        dovecot(?:-uid|-keywords|-acl|\.index|\.list|\.mailbox|\.sieve|\.svbin).*|courierimap.*|cyrus\.[a-z]+
        |maildirfolder|maildirsize|subscriptions|table_of_contents|Info\.plist|Thumbs\.db|desktop\.ini
        |\.mh_sequences|\.uidvalidity|\.mbsyncstate|\.DS_Store|\._.*|.*\.msf
        |(?:msgFilterRules|popstate)\.dat|(?:filter|junk)log\.html|archive_browser\.html
    )|\.(?!.*\.eml\Z).*|,\d+|.*\.(?:part|filepart|crdownload)""",
    re.X | re.I,
)


def walk(
    folder: str, but: Container[str] = (), above: tuple[str, ...] = (), temporary: bool = False
) -> Iterator[str | Skipped]:
    """Each file's path, in sorted order, or why its name or place rules it out.

    Links are followed. Files and subfolders whose real path is in `but` are left out.
    """
    real = os.path.realpath(folder)
    if real in above:
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=attrgetter("name"))
    except OSError:
        yield Skipped(folder, Reason.UNREADABLE)
        return
    for entry in entries:
        if but and (os.path.realpath(entry) if entry.is_symlink() else os.path.join(real, entry.name)) in but:
            continue
        try:
            regular = entry.is_file()
        except OSError:  # a link into a closed folder, or to itself
            yield Skipped(entry.path, Reason.UNREADABLE)
            continue
        if regular:
            reason = Reason.TEMPORARY if temporary else _passed_over(entry.name)
            yield Skipped(entry.path, reason) if reason else entry.path
        elif entry.is_dir():
            yield from walk(entry.path, but, (*above, real), temporary or entry.name == "tmp")
        else:
            yield Skipped(entry.path, Reason.UNREADABLE)


def pick(folder: str, paths: Iterable[str]) -> Iterator[str | Skipped]:
    """What `walk` would give for just these paths under the folder."""
    for path in filter(os.path.isfile, paths):
        reason = ruled_out(path.removeprefix(folder))
        yield Skipped(path, reason) if reason else path


def ruled_out(path: str) -> Reason | None:
    """Why a file holds no mail, going by its name and the names of the folders that `path` shows."""
    *parents, name = path.split("/")
    return Reason.TEMPORARY if "tmp" in parents else _passed_over(name)


def _passed_over(name: str) -> Reason | None:
    if match := _PASSED_OVER.fullmatch(name):
        return Reason.INDEX if match["index"] else Reason.TEMPORARY
    return None
