"""Held mail and copies of rejected mail: a Maildir of each in the state folder."""

import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mailfilter.api.errors import MailfilterError
from mailfilter.config import Config
from mailfilter.delivery import maildir
from mailfilter.policy.decision import Action, Decision

DAY = 86400
FILE_NAME = re.compile(r"([0-9]+\.[0-9]+)\.([0-9a-f]+)\.mailfilter")
FREE_BYTES_KEPT = 1 << 30


@dataclass(frozen=True)
class Held:
    id: str
    time: float
    rejected: bool
    path: Path

    def read(self) -> tuple[maildir.Origin, bytes]:
        try:
            return maildir.split_envelope(self.path.read_bytes())
        except ValueError as error:
            raise MailfilterError(f"{self.path} is damaged: {error}") from error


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

    def entries(self) -> list[Held]:
        """Oldest first."""
        found = [
            Held(match[2], float(match[1]), rejected, path)
            for rejected, folder in self._folders.items()
            for part in (folder / "new", folder / "cur")
            if part.exists()
            for path in part.iterdir()
            if (match := FILE_NAME.match(path.name))
        ]
        return sorted(found, key=lambda held: held.time)

    def find(self, message_id: str) -> Held:
        for held in self.entries():
            if held.id == message_id.lower():
                return held
        raise MailfilterError(f"no held or rejected message has the id {message_id}; it may have expired")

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
