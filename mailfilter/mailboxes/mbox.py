"""Splitting an mbox, a piece at a time."""

import re
from collections.abc import Iterator
from typing import IO

from mailfilter.mailboxes.items import Mail, Reason, Skipped

_FIELD = rb"(?=>?[!-9;-~]{1,80}:)"
FIRST_LINE = re.compile(rb"From (?!:).*\n" + _FIELD)
# Not every program quotes "From " in a body, so a separator needs a time, or else a lone address.
_SEPARATOR = re.compile(rb"\nFrom (?:.{0,300}\d:\d\d.{0,80}|\S{0,300} ?\r?)\n" + _FIELD)
_LONGEST_SEPARATOR = 512
_QUOTED = re.compile(rb"\n>(?=>*From )")
_PLACEHOLDER = b"Subject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA"
_PIECE = 1 << 20


def split(name: str, head: bytes, rest: IO[bytes], limit: int) -> Iterator[Mail | Skipped]:
    """The messages of an mbox whose first `From ` line has been read."""
    number = start = searched = 0
    while True:
        if separator := _SEPARATOR.search(head, searched):
            number += 1
            yield _message(f"{name}:{number}", head[start : separator.start() + 1])
            start = searched = separator.end()
        elif (length := len(head) - start) > limit:
            yield Skipped(f"{name}:{number + 1}", Reason.TOO_LARGE)
            return
        elif piece := rest.read(max(_PIECE, length // 2)):
            head, start, searched = head[start:] + piece, 0, max(0, length - _LONGEST_SEPARATOR)
        else:
            yield _message(f"{name}:{number + 1}" if number else name, head[start:])
            return


def _message(name: str, raw: bytes) -> Mail | Skipped:
    if raw.find(_PLACEHOLDER, 0, 300) >= 0:
        return Skipped(name, Reason.INDEX)
    return Mail(name, _QUOTED.sub(b"\n", raw) if b">From " in raw else raw)
