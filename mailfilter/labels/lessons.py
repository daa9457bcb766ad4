"""Which messages a file teaches."""

import io
from collections import deque
from collections.abc import Iterable, Iterator
from operator import attrgetter

from mailfilter.mail.message import Message
from mailfilter.mailboxes import Mail, Reason, Skipped
from mailfilter.mailboxes.formats import MAX_BYTES, read_stream
from mailfilter.processes.attempts import attempt, parse_fault
from mailfilter.scoring.calls import PART_ERRORS

_CIPHERTEXT = ("multipart/encrypted", "enveloped-data")


def teachable(items: Iterable[Mail | Skipped], *, reports: bool = False) -> Iterator[Message | Skipped]:
    """The messages, or with `reports` the messages attached to them."""
    for item in items:
        if isinstance(item, Skipped):
            yield item
            continue
        whole = Message(item.raw)
        try:
            messages = attempt("parse", attrgetter("attached_messages"), whole) if reports else [whole]
        except PART_ERRORS:
            yield Skipped(item.path, Reason.UNPARSABLE)
            continue
        if not messages:
            yield Skipped(item.path, Reason.NO_ATTACHMENT)
        for message in messages:
            yield Skipped(item.path, reason) if (reason := unteachable(message)) else message


def unteachable(message: Message) -> Reason | None:
    """Why nothing can be learned from a message, if that is so."""
    if parse_fault(message):
        return Reason.UNPARSABLE
    kind = message.header("content-type").lower()
    return Reason.ENCRYPTED if any(mark in kind for mark in _CIPHERTEXT) else None


def last_message(path: str, size: int, *, reports: bool) -> Message | None:
    """The last message in a file's first `size` bytes: what it taught if it was read before it had grown."""
    if size > MAX_BYTES:
        return None
    try:
        with open(path, "rb") as file:
            last = deque(read_stream(path, io.BytesIO(file.read(size))), maxlen=1)
    except OSError:
        return None
    messages = [each for each in teachable(last, reports=reports) if isinstance(each, Message)]
    return messages[-1] if messages else None
