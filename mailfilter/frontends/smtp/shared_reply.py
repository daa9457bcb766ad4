"""One SMTP reply for several recipients of an LMTP next hop, which answers for each of them.

No reply is true of a mixed result. The message is then deferred, and two kinds of note make the retries come
out right: whoever has the message is not given it again, and whoever failed gets a transaction of their own.
A note that is missing, as on another node, costs a duplicate and never a message.
"""

import asyncio
import hashlib
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from mailfilter import disk
from mailfilter.config.serving import MEGABYTE
from mailfilter.delivery.nexthop import Delivery
from mailfilter.delivery.paths import MailPath
from mailfilter.delivery.reply import OK, HopError, Reply
from mailfilter.durations import DAY
from mailfilter.frontends.spool import Spool
from mailfilter.mail.fields import field_pattern, header_end

SEPARATELY = Reply.of("452 4.5.3 Send this recipient in a transaction of its own")
MIXED = Reply.of("451 4.2.0 Not every mailbox took the message; try again later")
NOTE_SECONDS = 7 * DAY
"""Longer than senders keep retrying."""
SAME_IN_A_RETRY = field_pattern("message-id", "date", "from", "to", "cc", "subject")


class SharedReply:
    def __init__(
        self, state: Path, delivery: Delivery, sender: MailPath, client: Mapping[bytes, bytes]
    ) -> None:
        self._delivery, self._sender, self._client = delivery, sender, client
        self._folder = state / "partly-delivered" / hashlib.sha256(sender.address).hexdigest()
        self._has_notes = self._folder.exists()
        self._recipients: list[MailPath] = []

    def must_wait(self, recipient: MailPath) -> bool:
        """Whether this recipient, or the one before, has failed among others and so travels alone."""
        if not (self._has_notes and self._recipients):
            return False
        return any(_is_current(self._note(each)) for each in (self._recipients[0], recipient))

    async def rcpt(self, recipient: MailPath) -> Reply:
        if (reply := await self._delivery.rcpt(recipient)).ok:
            self._recipients.append(recipient)
        return reply

    async def data(self, content: Iterable[bytes], spool: Spool) -> list[Reply]:
        """The same reply for every recipient. `spool` is the message as it came."""
        message = await asyncio.to_thread(_digest, spool) if self._has_notes else b""
        due = [each for each in self._recipients if not (message and _is_current(self._note(each, message)))]
        if 0 < len(due) < len(self._recipients):
            await self._begin_again(due)
        answers = await self._delivery.data(content) if due else [OK]
        if len({each.fate for each in answers}) > 1:
            await asyncio.to_thread(self._write_notes, message, spool, zip(due, answers, strict=True))
            return [MIXED] * len(self._recipients)
        if answers[0].ok and self._has_notes:
            with suppress(OSError):  # the message is delivered, and the reply must say so
                await asyncio.to_thread(self._remove_notes, message)
        return [answers[0]] * len(self._recipients)

    async def _begin_again(self, recipients: list[MailPath]) -> None:
        self._delivery.reset()
        answers = [await self._delivery.mail(self._sender, self._client)]
        answers += [await self._delivery.rcpt(each) for each in recipients]
        if not (worst := max(answers)).ok:
            raise HopError(f"the next hop answered a repeated envelope with: {worst}")

    def _note(self, recipient: MailPath, message: bytes = b"") -> Path:
        """With the digest of a message, it says that the recipient has it. Without, that they failed."""
        return self._folder / hashlib.sha256(message + b"\0" + recipient.address).hexdigest()

    def _write_notes(self, message: bytes, spool: Spool, results: Iterable[tuple[MailPath, Reply]]) -> None:
        message = message or _digest(spool)
        _expire(disk.make_folder(self._folder.parent))
        disk.make_folder(self._folder)
        for recipient, reply in results:
            self._note(recipient, message if reply.ok else b"").touch()

    def _remove_notes(self, message: bytes) -> None:
        for recipient in self._recipients:
            self._note(recipient).unlink(missing_ok=True)
            self._note(recipient, message).unlink(missing_ok=True)
        self._folder.rmdir()  # which fails while it holds other notes


def _digest(spool: Spool) -> bytes:
    """It leaves out the fields that servers add, since those differ at each attempt."""
    raw = spool.view()
    end = header_end(raw, MEGABYTE)
    digest = hashlib.sha256(b"\0".join(SAME_IN_A_RETRY.findall(raw[:end])))
    for chunk in spool.chunks(offset=end):
        digest.update(chunk)
    return digest.digest()


def _is_current(note: Path) -> bool:
    try:
        return note.stat().st_mtime > time.time() - NOTE_SECONDS
    except OSError:
        return False


def _expire(folder: Path) -> None:
    for path in (*folder.glob("*/*"), *folder.glob("*")):
        if not _is_current(path):
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
