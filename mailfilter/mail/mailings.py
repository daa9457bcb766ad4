"""Telling bulk mail and mailing lists by their header fields."""

import re

from mailfilter.mail.message import Message

LIST = "list:"
"""What starts the name of a list, so that it cannot be taken for a domain."""
_LIST_ID = re.compile(r"<([^<>\s]{1,255})>|\A\s*([^<>\s]{1,255})\s*\Z")


def list_name(message: Message) -> str:
    """`list:` and the identifier in `List-Id` (RFC 2919), or an empty string."""
    found = _LIST_ID.search(_field(message, "list-id"))
    return LIST + (found[1] or found[2]) if found else ""


def is_bulk(message: Message) -> bool:
    """Whether it says that it goes to subscribers. `Precedence: bulk` is not enough: alerts say it too."""
    fields = message.sender_headers
    return "list-unsubscribe" in fields or "list-id" in fields or "mailing-list" in fields


def blamed_for(message: Message) -> str:
    """The list or address that a user turns away by junking this message, or an empty string.

    Spam gets through discussion lists, and junking it must not cost the user the list. So there the author
    is blamed, unless the message is a reply within a thread, which spam is not.
    """
    posting = _field(message, "list-post") or _field(message, "mailing-list") or message.header("x-beenthere")
    if "@" not in posting or message.header("in-reply-to"):
        return list_name(message) or message.sender
    return "" if message.sender in posting else message.sender  # Some lists put their own address in From.


def _field(message: Message, name: str) -> str:
    return message.sender_headers.get(name, [""])[0][-1000:].lower()
