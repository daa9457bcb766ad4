"""Finding the users' Maildirs and their Junk folders."""

import os
import re
from collections import Counter
from dataclasses import dataclass

from mailfilter.admin.setup.dovecot import Dovecot
from mailfilter.admin.setup.postfix import Postfix
from mailfilter.admin.setup.root import Root
from mailfilter.mailboxes.names import Role, role_of

_HOME = re.compile(r"\A(?:~|%h|%\{home\})")
_VARIABLE = re.compile(r"[^/]*%(?:\{[^}]*\}|[^/])(?:%\{[^}]*\}|[^/])*")
_USUAL_HOMES = ("/var/vmail/*/*", "/var/mail/vhosts/*/*", "/srv/vmail/*/*", "/home/vmail/*/*", "/home/*")


@dataclass(frozen=True)
class Mailboxes:
    maildirs: list[str]
    """Globs, as are the next."""
    junk_folders: list[str]
    junk_name: str
    """The mailbox that spam is to be filed to."""


def find_mailboxes(root: Root, postfix: Postfix, dovecot: Dovecot) -> Mailboxes:
    driver, path, nested = dovecot.mail_location()
    maildirs = _maildirs(root, postfix, dovecot, path) if driver in ("", "auto", "maildir") else []
    dot, declared = "" if nested else ".", dovecot.junk_names()
    folders = [(each, os.path.basename(found)) for each in maildirs for found in root.glob(f"{each}/{dot}*")]
    counts = Counter(name for _, name in folders)
    in_use = [
        name for name, _ in counts.most_common() if name.removeprefix(dot) in declared or _is_junk(name)
    ]
    # A directory's name is the mailbox's only where that has no other levels and no encoded letters.
    plain = [name.removeprefix(dot) for name in in_use if re.fullmatch(r"\.?[\w -]+", name)]
    junk = [*plain, *declared, "Junk"][0]
    watched = dict.fromkeys([*in_use, dot + junk])
    return Mailboxes(maildirs, [f"{each}/{name}" for each in maildirs for name in watched], junk)


def _maildirs(root: Root, postfix: Postfix, dovecot: Dovecot, path: str) -> list[str]:
    """Where the settings place them. If a database does that, the usual places are searched."""
    stated = [home + _HOME.sub("", path) for home in dovecot.homes()] if _HOME.match(path) else [path]
    stated = [_as_glob(each) for each in stated if re.match(r"/[^/%]+/.*%", each)]
    base = postfix.main["virtual_mailbox_base"].rstrip("/")
    homes = (f"{base}/*/*", f"{base}/*", *_USUAL_HOMES) if base else _USUAL_HOMES
    tails = (_HOME.sub("", path), f"/{postfix.main['home_mailbox']}", "") if _HOME.match(path) else ()
    for candidates in (stated, [_as_glob(home + tail) for home in homes for tail in tails]):
        found: dict[frozenset[str], str] = {}
        for pattern in candidates:
            inboxes = [each for each in root.glob(f"{pattern}/cur") if not _is_subfolder(each, pattern)]
            if inboxes and not any(known.intersection(inboxes) for known in found):
                found[frozenset(inboxes)] = pattern
        if found:
            return list(found.values())
    return stated


def _as_glob(path: str) -> str:
    return os.path.normpath(_VARIABLE.sub("*", path))


def _is_subfolder(cur: str, pattern: str) -> bool:
    return pattern.endswith("*") and os.path.basename(os.path.dirname(cur)).startswith(".")


def _is_junk(directory: str) -> bool:
    name = directory.removeprefix(".").removeprefix("INBOX.")
    return "." not in name and role_of(name) is Role.JUNK
