"""The folders that teach, and what their place and name say about the mail in them."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from mailfilter.config import Config
from mailfilter.mailboxes import Reason, Skipped
from mailfilter.mailboxes.names import Role, role_of
from mailfilter.mailboxes.tree import walk
from mailfilter.store.lesson import CLASSES, Label

_MBOX_NAME = re.compile(r"([^.\d]+)(?:\.mbox)?(?::\d+)?")
"""As mail programs name one, with the number that reading adds for each message."""


@dataclass(frozen=True)
class Folder:
    path: str
    label: Label
    source: str
    kind: Literal["plain", "reports", "junk", "sent", "inbox", "closed"] = "plain"
    """All but the first two belong to users."""

    @property
    def name(self) -> str:
        """A folder whose name changes is read afresh."""
        return f"{self.label} {self.kind} {self.path}"

    def listing(self) -> Iterator[str | Skipped]:
        return self.sift([self.path] if os.path.isfile(self.path) else walk(self.path))

    def sift(self, entries: Iterable[str | Skipped]) -> Iterator[str | Skipped]:
        for entry in entries:
            yield (
                Skipped(entry, Reason.MISFILED) if isinstance(entry, str) and self.misfiles(entry) else entry
            )

    def misfiles(self, path: str) -> bool:
        """Whether a subfolder's or mbox's name belies the label, as when a whole account is copied in."""
        subfolder, _, name = path.removeprefix(self.path).rpartition("/")
        mbox = _MBOX_NAME.fullmatch(name)
        roles = _roles(f"{subfolder}/{mbox[1]}" if mbox else subfolder)
        return self.label != "forget" and (
            Role.TRASH in roles or (self.label == "ham" and Role.JUNK in roles)
        )


def administrators(config: Config) -> list[Folder]:
    """STATE/ham, STATE/spam and the configured folders."""
    section = config.learning
    folders = [Folder(str(config.state / label), label, f"folder:{label}") for label in CLASSES]
    groups: list[tuple[tuple[Path, ...], Label, Literal["plain", "reports"]]] = [
        (section.ham, "ham", "plain"),
        (section.spam, "spam", "plain"),
        (section.ham_reports, "ham", "reports"),
        (section.spam_reports, "spam", "reports"),
    ]
    for paths, label, kind in groups:
        folders += [
            Folder(os.path.normpath(path), label, f"folder:{printable_path(path)}", kind) for path in paths
        ]
    return folders


def printable_path(path: str | Path) -> str:
    """A path as a database can hold it."""
    return os.fsencode(path).decode(errors="backslashreplace")


@lru_cache(maxsize=256)
def _roles(subfolder: str) -> set[Role]:
    return {role_of(name) for name in subfolder.split("/")}
