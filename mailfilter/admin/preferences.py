"""Listing, setting and undoing users' own preferences for senders and lists."""

import re
from datetime import datetime

import msgspec

from mailfilter.adjust.personal import Wish
from mailfilter.api.errors import MailfilterError
from mailfilter.mail.mailings import LIST
from mailfilter.mail.recipients import user_names
from mailfilter.store import ledger, moves
from mailfilter.store.lesson import USER
from mailfilter.store.node import Node
from mailfilter.store.record import local_time

_SENDER = re.compile(rf"{LIST}[^\s<>\x00]+|([^\s@*<>\x00]+@)?([\w-]+\.)+[\w-]+")
_USER = re.compile(r"[^\s\x00-\x1f]{1,320}")


class ListedPreference(msgspec.Struct, frozen=True):
    user: str
    sender: str
    """An address, a domain, or `list:` and a list's identifier."""
    wish: Wish
    moves: int
    """How many of the user's moves stand behind it. An outright choice has none."""
    time: datetime


def list_preferences(node: Node, user: str | None = None, limit: int | None = None) -> list[ListedPreference]:
    """Everybody's preferences, or those that apply to mail for one user."""
    with node.database.read() as db:
        return [
            ListedPreference(name, sender, each.wish, each.moves, local_time(at))
            for name, sender, each, at in moves.preferences(db, None if user is None else _names(user), limit)
        ]


def set_preference(node: Node, user: str, sender: str, *, wanted: bool) -> None:
    """Always deliver a sender's authenticated mail to this user, or never deliver the sender's mail."""
    name = _spelled(sender)
    if len(name) > 320 or not _SENDER.fullmatch(name):
        raise MailfilterError(f"{sender!r} is not an address, a domain, or {LIST} and a list's identifier")
    if wanted and name.startswith(LIST):
        raise MailfilterError("anybody can write a list's identifier, so give the sender's address or domain")
    with node.database.write() as db:
        moves.choose(db, _names(user)[0], name, wanted=wanted)
    node.installer.update()


def undo_preference(node: Node, user: str, sender: str | None = None) -> int:
    """Remove a user's preference for a sender, or all of theirs, and withdraw the labels that set them.

    Returns how many preferences that was.
    """
    name = None if sender is None else _spelled(sender)
    with node.database.write() as db:
        found = [row[:2] for row in moves.preferences(db, _names(user)) if name in (None, row[1])]
        if not found:
            about = "" if sender is None else f" for {sender!r}"
            raise MailfilterError(
                f"{user} has no preference{about}; `mailfilter preferences list` shows them"
            )
        for owner, each in found:
            ledger.take_back(db, USER + owner, moves.undo(db, owner, each))
    node.installer.update()
    return len(found)


def _names(user: str) -> list[str]:
    """The user's address, and then its local part, which is how some mail servers name the user."""
    if not _USER.fullmatch(user):
        raise MailfilterError(f"{user!r} is not a user's address or name")
    return list(user_names(user.removeprefix(USER))[1:])


def _spelled(sender: str) -> str:
    return sender.strip().lower().removeprefix("@")
