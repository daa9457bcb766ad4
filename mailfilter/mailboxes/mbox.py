"""Splitting an mbox, a piece at a time.

Not every program quotes the lines of a body that start with "From ". So such a line separates two messages
only if it looks the part, and if no `Content-Length` says that the message goes on.
"""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, count, islice
from typing import IO, NamedTuple

from mailfilter.mail.fields import BLANK_LINE, field_pattern
from mailfilter.mailboxes.items import Mail, Reason, Skipped

_FIELD = rb"(?=>?[!-9;-~]{1,80}:)"
FIRST_LINE = re.compile(rb"From (?!:).*\n" + _FIELD)
_FROM_LINE = re.compile(rb"\n(From (?!:).{0,400}\n)" + _FIELD)
_LOOKAHEAD = 1 << 16
"""A line is judged only once this much of what follows it has been read."""
_TIMESTAMP = re.compile(
    rb"""(?: [a-z]{3}\ +\d\d?\ +\d\d?:\d\d(?::\d\d)?\ +(?:\S{1,6}\ +){0,2}\d{4}    # Jan  4 10:00:00 2027
           | \d\d:\d\d:\d\d\ +(?:\S{1,6}\ +){0,2}\d{4}                            # that, in any language
           | \d{4}(?:-\d\d-\d\d)?[ T]\d\d:\d\d:\d\d\S*                            # with the year first
        )(?:\ +(?:[-+]\d{4}|\(?[a-z]{1,5}\)?|remote\ from\ \S+)){0,2}\s*\Z""",
    re.X | re.I,
)
_GIT_PATCH = re.compile(rb"From [0-9a-f]{7,64} Mon Sep 17 00:00:00 2001")
_HEADER = re.compile(rb"(?:(?:[!-9;-~]++:|[ \t]).*+\n){0,1000}+")
_DELIVERED = field_pattern("received", "return-path", "message-id")
_LONE_SENDER = re.compile(rb"From (?:\S+@\S+|-|MAILER-DAEMON)?\s*\Z")
_LENGTH = re.compile(rb"\ncontent-length:[ \t]*(\d{1,12})[ \t]*\r?\n", re.I)
_MAX_JOINED = 100
_QUOTED = re.compile(rb"\n>(?=>*From )")
_PLACEHOLDER = b"Subject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA"
_PIECE = 1 << 20


class _Stretch(NamedTuple):
    """A separator, and what lies between it and the next."""

    separator: bytes
    content: bytes | None
    """None if it is too large."""
    returns: int
    """How many carriage returns the two hold."""


def split(name: str, head: bytes, rest: IO[bytes], limit: int) -> Iterator[Mail | Skipped]:
    """The messages of an mbox whose first line is in `head`. One of over `limit` bytes is skipped."""
    messages = _joined(_stretches(head, rest, limit), limit)
    first = list(islice(messages, 2))
    for number, raw in zip(count(1), chain(first, messages)):
        path = f"{name}:{number}" if len(first) > 1 else name
        if raw is None or len(raw) > limit:
            yield Skipped(path, Reason.TOO_LARGE)
        elif raw.find(_PLACEHOLDER, 0, 300) >= 0:
            yield Skipped(path, Reason.INDEX)
        else:
            yield Mail(path, _QUOTED.sub(b"\n", raw), in_mbox=True)


def _stretches(head: bytes, rest: IO[bytes], limit: int) -> Iterator[_Stretch]:
    start = searched = head.index(b"\n") + 1
    separator, of_patches, too_large = head[:start], bool(_GIT_PATCH.match(head)), False
    while True:
        piece = rest.read(max(_PIECE, (len(head) - start) // 2))
        head, start, searched = head[start:] + piece, 0, searched - start
        settled = len(head) - _LOOKAHEAD if piece else len(head)
        for line in _FROM_LINE.finditer(head, searched):
            if line.start() >= settled:
                break
            if _separates(line, of_patches):
                yield _stretch(separator, None if too_large else head[start : line.start(1)])
                separator, start, too_large = line[1], line.end(), False
        if not piece:
            yield _stretch(separator, None if too_large else head[start:])
            return
        searched = max(start, searched, settled)
        if searched - start > limit:
            start, too_large = searched, True


def _stretch(separator: bytes, content: bytes | None) -> _Stretch:
    returns = content.count(b"\r") if content and b"\r" in content else 0  # looking is quicker than counting
    return _Stretch(separator, content, separator.count(b"\r") + returns)


def _separates(line: re.Match[bytes], of_patches: bool) -> bool:
    """A separator has a timestamp or a lone address, or else is followed by the header of delivered mail."""
    if _GIT_PATCH.match(line[1]):  # `git format-patch` writes an mbox, which people paste into their mail
        return of_patches
    if _TIMESTAMP.search(line[1]) or _LONE_SENDER.match(line[1]):
        return True
    header = _HEADER.match(line.string, line.end(), line.end() + _LOOKAHEAD)
    return bool(header and _DELIVERED.search(header[0]))


def _joined(stretches: Iterator[_Stretch], limit: int) -> Iterator[bytes | None]:
    """Each message, made of as many stretches as its `Content-Length` covers."""
    ahead: deque[_Stretch] = deque()
    while first := ahead.popleft() if ahead else next(stretches, None):
        extra = _covered(first.content, ahead, stretches, limit) if first.content else 0
        inner = [ahead.popleft() for _ in range(extra)]
        yield first.content and b"".join([first.content, *(s.separator + (s.content or b"") for s in inner)])


def _covered(content: bytes, ahead: deque[_Stretch], stretches: Iterator[_Stretch], limit: int) -> int:
    """How many further stretches belong to a message. They are left in `ahead`.

    Senders write `Content-Length` too, and mail gets edited. So it is believed only if it ends where a
    stretch does, counting line ends as they are or as they were before the file was saved with CRLF.
    """
    blank = BLANK_LINE.search(content)
    if not blank or not (field := _LENGTH.search(b"\n" + content[: blank.end()])):
        return 0
    declared, size, returns = int(field[1]), len(content) - blank.end(), content.count(b"\r", blank.end())
    for extra in range(_MAX_JOINED):
        if 0 <= size - declared <= 2 or 0 <= size - returns - declared <= 2:  # a blank line may follow
            return extra
        if not size - returns < declared <= limit:
            break
        if extra == len(ahead):
            ahead.extend(islice(stretches, 1))
        if extra == len(ahead) or (inner := ahead[extra].content) is None:
            break
        size, returns = size + len(ahead[extra].separator) + len(inner), returns + ahead[extra].returns
    return 0
