"""A Maildir as the next hop."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from mailfilter.delivery import maildir
from mailfilter.delivery.paths import MailPath
from mailfilter.delivery.reply import OK, HopError, Reply


class FolderDelivery:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sender = b""
        self._recipients: list[bytes] = []

    async def mail(self, sender: MailPath, client: Mapping[bytes, bytes]) -> Reply:
        self._sender = sender.address
        return OK

    async def rcpt(self, recipient: MailPath) -> Reply:
        self._recipients.append(recipient.address)
        return OK

    async def data(self, content: Iterable[bytes]) -> list[Reply]:
        name = maildir.file_name(os.urandom(8).hex())
        try:
            await asyncio.to_thread(
                maildir.write, self._folder, name, maildir.Origin(self._sender, self._recipients), content
            )
        except OSError as error:
            raise HopError(f"cannot write to the Maildir {self._folder}: {error.strerror}") from error
        return [OK] * len(self._recipients)

    def reset(self) -> None:
        self._recipients = []

    def close(self) -> None:
        """Nothing is written before `data`."""


class FolderHop:
    offers_dsn = False  # we send no notices, so the client must

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def begin(self) -> FolderDelivery:
        return FolderDelivery(self._folder)

    async def probe(self) -> str:
        nearest = next(path for path in (self._folder / "new" / "_").parents if os.path.exists(path))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise HopError(f"cannot write to the Maildir {self._folder}: {nearest} is no writable folder")
        return f"the Maildir {self._folder}"

    def close(self) -> None:
        """Nothing stays open."""
