"""When a stored message arrived."""

from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from mailfilter.mail.message import Message


def arrived_at(message: Message) -> int | None:
    """The top `Received` is written by the receiver, so it is believed before the sender's `Date`."""
    for written in message.header("received").rpartition(";")[2], message.header("date"):
        with suppress(ValueError, OverflowError, IndexError):
            if fields := parsedate_tz(written[:100]):
                return mktime_tz(fields)
    return None
