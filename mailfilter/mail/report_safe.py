"""SpamAssassin's `report_safe`, which by default delivers spam as an attachment to a report about it."""

import re

from mailfilter.mail.message import Message

_MARK = b"x-spam-type=original"
_BOUNDARY = re.compile(rb"""boundary=(?:"([^"]+)"|([^\s;"]+))""", re.I)
_BLANK_LINE = re.compile(rb"\n[ \t]*\n")
_MAX_WRAPPERS = 4
"""Each server on the way may have added one."""


def unwrapped(message: Message) -> Message:
    """The original if this is such a report, and else the message itself.

    Only learning looks inside. A scan does not, since anybody can send a message of this shape.
    """
    for _ in range(_MAX_WRAPPERS):
        if not (original := _original(message.scanned)):
            break
        message = Message(original)
    return message


def _original(scanned: bytes) -> bytes | None:
    """The second part of a report. It is `message/rfc822`, or `text/plain` with `report_safe 2`."""
    if _MARK not in scanned:
        return None
    header, *_ = _BLANK_LINE.split(scanned, 1)
    if not (boundary := _BOUNDARY.search(header)):
        return None
    delimiter = rb"\n--%b(?:--)?[ \t]*(?=\n|\Z)" % re.escape(boundary[1] or boundary[2])
    parts = re.split(delimiter, scanned, maxsplit=3)
    if len(parts) < 3:
        return None
    fields, *content = _BLANK_LINE.split(parts[2], 1)
    return content[0] if content and _MARK in fields else None
