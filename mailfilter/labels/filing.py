"""Telling mail that a program filed in Junk from mail that a person moved there."""

import os
from contextlib import suppress

from sqlalchemy import Connection

from mailfilter.api.verdict import Verdict
from mailfilter.durations import HOUR
from mailfilter.mail.marks import marked_as_spam, our_verdict
from mailfilter.mail.message import Message
from mailfilter.store import history
from mailfilter.store.record import Query

_DELIVERY_SECONDS = 2.0
"""A file that is written takes at most this long to reach its folder. No person moves mail sooner."""
_READING_SECONDS = 60.0


def filed_by_program(
    db: Connection, message: Message, path: str, status: os.stat_result, listed: float
) -> bool:
    """`listed` is when the folder was last seen without this file, or 0 if it never was."""
    moved = status.st_mtime < listed - _DELIVERY_SECONDS
    if moved and our_verdict(message) in (Verdict.HAM, Verdict.UNSURE):
        return False  # Any other mark on it is the sender's or a forwarder's, and did not file it.
    return (
        marked_as_spam(message)
        or _delivered_here(message, path, status)
        or _we_called_it_spam(db, message, status)
    )


def _delivered_here(message: Message, path: str, status: os.stat_result) -> bool:
    """Whether the file was written straight into this folder, as a Sieve or procmail rule does it."""
    part, name = os.path.split(path)
    # Dovecot, whose names have `,S=`, delivers into cur/ when a rule sets a flag.
    as_agents_deliver = (part.endswith("/new") or ",S=" in name) and "return-path" in message.headers
    if not as_agents_deliver or status.st_ctime - status.st_mtime > _DELIVERY_SECONDS:
        return False
    with suppress(OSError):  # If somebody was reading the inbox just then, the file may have come from there.
        inbox_read = os.stat(f"{os.path.dirname(os.path.dirname(part))}/cur").st_mtime
        return not status.st_mtime <= inbox_read <= status.st_ctime + _READING_SECONDS
    return True


def _we_called_it_spam(db: Connection, message: Message, status: os.stat_result) -> bool:
    """Some mail servers act on our verdict and write none of our header fields, so history is asked."""
    since, until = status.st_mtime - HOUR, status.st_mtime + _READING_SECONDS
    query = Query(
        sender=message.sender, subject=message.subject[:50], verdict=Verdict.SPAM, since=since, until=until
    )
    message_id = message.sender_headers.get("message-id", [""])[0]
    return any(
        message_id.startswith(record.message_id) and not record.intended
        for record in history.search(db, query, 50)
    )
