"""Held mail and copies of rejected mail: a Maildir of each in the state folder."""

import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mailfilter.api.errors import MailfilterError
from mailfilter.config import Config
from mailfilter.delivery import maildir
from mailfilter.durations import DAY
from mailfilter.policy.decision import Action, Decision

FILE_NAME = re.compile(r"([0-9]+\.[0-9]+)\.([0-9a-f]+)\.mailfilter")
FREE_BYTES_KEPT = 1 << 30
HEADER_BYTES = 1 << 20


class NotHeldError(MailfilterError):
    """The message was never held, or it has been released or has expired."""


@dataclass(frozen=True)
class Held:
    id: str
    time: float
    rejected: bool
    path: Path

    def read(self) -> tuple[maildir.Origin, bytes]:
        return self._split(self.path.read_bytes())

    def read_header(self) -> tuple[maildir.Origin, bytes]:
        """Like `read`, but it leaves the body on the disk."""
        head = bytearray()
        with self.path.open("rb") as file:
            while (line := file.readline(HEADER_BYTES - len(head))).rstrip(b"\r\n"):
                head += line
        return self._split(bytes(head))

    def _split(self, stored: bytes) -> tuple[maildir.Origin, bytes]:
        try:
            return maildir.split_envelope(stored)
        except ValueError as error:
            raise MailfilterError(f"{self.path} is damaged: {error}") from error


class StoredFile(NamedTuple):
    """A held message's entry in its folder. It is cheap to make, and it sorts by time."""

    name: str
    folder: str
    rejected: bool

    def held(self) -> Held:
        seconds, message_id = FILE_NAME.findall(self.name)[0]
        return Held(message_id, float(seconds), self.rejected, Path(self.folder, self.name))


class Quarantine:
    def __init__(self, config: Config) -> None:
        self._state = config.state
        self._folders = {False: config.state / "quarantine", True: config.state / "rejected"}
        self._days = {False: config.policy.quarantine_days, True: config.policy.rejected_days}

    def keep(self, decision: Decision, origin: maildir.Origin, content: Iterable[bytes]) -> None:
        """Blocks until the message is on disk."""
        rejected = decision.action is Action.REJECT
        # The sender still has a rejected message, so a flood of them must not fill the disk.
        if rejected and (not self._days[True] or shutil.disk_usage(self._state).free < FREE_BYTES_KEPT):
            return
        maildir.write(self._folders[rejected], maildir.file_name(decision.id), origin, content)

    def files(self, containing: str = "") -> Iterator[StoredFile]:
        """In no order."""
        for rejected, folder in self._folders.items():
            for part in (f"{folder}/new", f"{folder}/cur"):
                with suppress(FileNotFoundError), os.scandir(part) as listing:
                    for entry in listing:
                        if containing in entry.name and FILE_NAME.match(entry.name):
                            yield StoredFile(entry.name, part, rejected)

    def entries(self) -> list[Held]:
        """Oldest first."""
        return sorted(map(StoredFile.held, self.files()), key=lambda held: held.time)

    def find(self, message_id: str) -> Held:
        for held in map(StoredFile.held, self.files(f".{message_id.lower()}.")):
            if held.id == message_id.lower():
                return held
        raise NotHeldError(f"no held or rejected message has the id {message_id}; it may have expired")

    def expire(self) -> None:
        now = time.time()
        for held in self.entries():
            if now - held.time > self._days[held.rejected] * DAY:
                held.path.unlink(missing_ok=True)
        for folder in self._folders.values():
            for draft in folder.glob("tmp/*"):  # left by a worker that was killed
                with suppress(FileNotFoundError):
                    if now - draft.stat().st_mtime > DAY:
                        draft.unlink()
