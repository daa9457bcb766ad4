"""The folders that teach, and what their place and name say about the mail in them."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from mailfilter.config import Config
from mailfilter.mailboxes import Mail, Reason, Skipped, flags
from mailfilter.mailboxes.names import Role, role_of
from mailfilter.mailboxes.tree import ruled_out, walk
from mailfilter.store.lesson import CLASSES, Label

_MBOX_NAME = re.compile(r"([^.\d]+?)(?:-\d+(?=\.mbo?x|:))?(?:\.mbo?x)?(?:\.(?:gz|bz2|xz|zst))?(?::\d+)?")
"""As mail programs name one, with the number that reading adds for each message."""


@dataclass(frozen=True)
class Folder:
    path: str
    label: Label
    source: str
    kind: Literal["plain", "reports", "junk", "sent", "inbox", "closed"] = "plain"
    """All but the first two belong to users."""
    wild: tuple[str, ...] = ()
    """The names in `path` that a glob's wildcards stood for."""

    @property
    def name(self) -> str:
        """A folder whose name changes is read afresh."""
        return f"{self.label} {self.kind} {self.path}"

    def listing(self) -> Iterator[str | Skipped]:
        return self.sift([self.path] if os.path.isfile(self.path) else walk(self.path))

    def sift(self, entries: Iterable[str | Skipped]) -> Iterator[str | Skipped]:
        """The files of a listing, with those skipped whose name or place belies the label."""
        for entry in entries:
            reason = self._against_file(entry) if isinstance(entry, str) else None
            yield Skipped(str(entry), reason) if reason else entry

    def vet(self, items: Iterable[Mail | Skipped]) -> Iterator[Mail | Skipped]:
        """The mail that was read, with that skipped whose file or own flags belie the label."""
        for item in items:
            reason = self._against_file(item.path) or (isinstance(item, Mail) and self._against_mail(item))
            yield Skipped(item.path, reason) if reason and self.kind in ("plain", "reports") else item

    def _against_file(self, path: str) -> Reason | None:
        """Only names that nobody spelled out count, as when a whole account is copied in."""
        unasked = "/".join(self.wild) + path.removeprefix(self.path)
        if self.wild and (reason := ruled_out(unasked)):
            return reason
        if self.label == "forget":
            return None
        if flags.trashed_in_maildir(unasked):
            return Reason.DELETED
        if unasked and self.label == "ham" and flags.junk_in_maildir(path):
            return Reason.MISFILED
        subfolder, _, name = unasked.rpartition("/")
        mbox = _MBOX_NAME.fullmatch(name)
        return Reason.MISFILED if self._belied_by(f"{subfolder}/{mbox[1]}" if mbox else subfolder) else None

    def _against_mail(self, mail: Mail) -> Reason | None:
        if self.label == "forget":
            return None
        if flags.deleted_in_mbox(mail):
            return Reason.DELETED
        if self.label == "ham" and flags.junk_in_mbox(mail):
            return Reason.MISFILED
        # Somebody who hands in one message as a file of its own means it, wherever Gmail had put it.
        by_hand = not mail.in_mbox and (self.label == "spam" or (mail.path == self.path and not self.wild))
        if by_hand or (labels := flags.gmail_labels(mail)) is None:
            return None
        # Takeout names an mbox for the label that was exported, and whoever gives it means that label.
        exported = os.path.basename(mail.path).partition(".mbox")[0].lower()
        others = [label for label in labels if label.lower().replace("/", "-") != exported]
        kept = self.label == "spam" and others == labels and Role.JUNK not in _roles("/".join(labels))
        return Reason.MISFILED if kept or self._belied_by("/".join(others)) else None

    def _belied_by(self, names: str) -> bool:
        roles = _roles(names)
        return Role.TRASH in roles or (self.label == "ham" and Role.JUNK in roles)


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
def _roles(names: str) -> set[Role]:
    return {role_of(name) for name in names.split("/")}
