"""SpamAssassin's `report_safe`, which by default delivers spam as an attachment to a report about it."""

import re

from mailfilter.mail.message import Message

_MARK = b"x-spam-type=original"
_BOUNDARY = re.compile(rb"""boundary=(?:"([^"]+)"|([^\s;"]+))""", re.I)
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
    header, _, body = scanned.partition(b"\n\n")
    if not (boundary := _BOUNDARY.search(header)):
        return None
    delimiter = b"\n--" + (boundary[1] or boundary[2])
    parts = (b"\n" + body).split(delimiter + b"\n", 2)
    if len(parts) < 3:
        return None
    fields, _, content = parts[2].partition(b"\n\n")
    return content.partition(delimiter + b"--")[0] if _MARK in fields else None
