"""The moves into and out of Junk, and the outright choices, from which users' preferences follow."""

import os
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, func, select, tuple_

from mailfilter.adjust.personal import Preference, Preferences, UserTable, Wish
from mailfilter.store.database import batches
from mailfilter.store.lesson import Lesson, user_of
from mailfilter.store.schema import moves, site

USER_LIMIT = 2000
"""How many of a user's newest moves are kept. They outlast their examples, which a busy site soon drops."""
_CHOICE = ""
"""The identity in a row that stands for an outright choice, and not for a message."""


def follow(db: Connection, news: Sequence[Lesson]) -> None:
    """Enter users' moves. A move cancels the same user's opposite moves for that sender."""
    for lesson in news:
        user = user_of(lesson.source)
        if lesson.label == "forget":
            forget(db, lesson.identity, user)
        elif user and (move := lesson.move):
            own = (moves.c.mailbox == user) & (moves.c.identity != _CHOICE)
            names = {move.blamed, lesson.sender, move.list_name}
            cancelled = (moves.c.label != lesson.label) | (moves.c.identity == lesson.identity)
            _remove(db, own & moves.c.sender.in_(names) & cancelled)
            sender = move.blamed if lesson.label == "spam" else "" if lesson.forged else lesson.sender
            if sender:
                row = {"label": lesson.label, "bulk": move.bulk, "forged": lesson.forged, "at": lesson.at}
                _add(db, mailbox=user, sender=sender, identity=lesson.identity, **row)
    for user in {user_of(lesson.source) for lesson in news if lesson.move}:
        key = moves.c.mailbox, moves.c.sender, moves.c.identity
        own = (moves.c.mailbox == user) & (moves.c.identity != _CHOICE)
        oldest = select(*key).where(own).order_by(moves.c.at.desc()).offset(USER_LIMIT)
        _remove(db, own & tuple_(*key).in_(oldest.correlate(None)))


def choose(db: Connection, user: str, sender: str, *, wanted: bool) -> None:
    """Record "always" or "never". It outranks the user's moves, earlier and later, until it is undone."""
    _remove(db, (moves.c.mailbox == user) & (moves.c.sender == sender) & (moves.c.identity == _CHOICE))
    row = {"label": "ham" if wanted else "spam", "bulk": False, "forged": False, "at": time.time()}
    _add(db, mailbox=user, sender=sender, identity=_CHOICE, **row)


def undo(db: Connection, user: str, sender: str) -> list[str]:
    """Remove a user's preference for a sender. Returns the messages whose moves had set it."""
    rows = (moves.c.mailbox == user) & (moves.c.sender == sender)
    identities = db.scalars(select(moves.c.identity).where(rows, moves.c.identity != _CHOICE)).all()
    _remove(db, rows)
    return list(identities)


def forget(db: Connection, identity: str, user: str | None) -> None:
    """Remove one user's move of a message, or everybody's."""
    _remove(db, (moves.c.identity == identity) & ((moves.c.mailbox == user) if user else True))


def withdraw(db: Connection, user: str) -> None:
    """Remove all of a user's moves. Their outright choices stay."""
    _remove(db, (moves.c.mailbox == user) & (moves.c.identity != _CHOICE))


def merge(db: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """Enter another store's rows. Of two choices, or of opposite moves, for one sender, the later stands."""
    for row in sorted(rows, key=lambda row: row["at"]):
        alike = (moves.c.identity == _CHOICE) == (row["identity"] == _CHOICE)
        rival = (moves.c.label != row["label"]) | (moves.c.identity == row["identity"])
        rivals = (moves.c.mailbox == row["mailbox"]) & (moves.c.sender == row["sender"]) & alike & rival
        if not db.scalar(select(func.count()).where(rivals, moves.c.at >= row["at"])):
            _remove(db, rivals)
            _add(db, **row)


def bulk_messages(db: Connection) -> set[str]:
    return set(db.scalars(select(moves.c.identity).where(moves.c.bulk)))


def in_force(db: Connection, earlier: Preferences) -> Preferences:
    """Everybody's preferences. A table in `earlier` is used again if its user has moved nothing since."""
    marks = select(moves.c.mailbox, func.count(), func.sum(moves.c.at), func.max(moves.c.at))
    stamps = {user: repr(mark) for user, *mark in db.execute(marks.group_by(moves.c.mailbox))}
    tables = {user: table for user, table in earlier.users.items() if table.stamp == stamps.get(user)}
    for users in batches(stamps.keys() - tables.keys()):
        for user, rows in groupby(preferences(db, users), lambda row: row[0]):
            tables[user] = UserTable.of(stamps[user], (row[1:3] for row in rows))
    return Preferences(users=tables)


def preferences(
    db: Connection, users: Sequence[str] | None = None, limit: int | None = None
) -> Iterator[tuple[str, str, Preference, float]]:
    """Each user, sender and preference, with the time of its latest move, in order of user and sender."""
    chosen = func.max(case((moves.c.identity == _CHOICE, moves.c.label)))
    direct, genuine = (func.count(case((~flag, 1))) for flag in (moves.c.bulk, moves.c.forged))
    pair = moves.c.mailbox, moves.c.sender
    query = select(
        *pair, chosen, func.max(moves.c.label), func.count(), direct, genuine, func.max(moves.c.at)
    )
    if users is not None:
        query = query.where(moves.c.mailbox.in_(users))
    for user, sender, choice, label, count, direct_count, genuine_count, at in db.execute(
        query.group_by(*pair).order_by(*pair).limit(limit)
    ):
        if choice:
            preference = Preference(Wish.ALWAYS if choice == "ham" else Wish.NEVER, 0, 0)
        else:
            junked = Wish.JUNKED if genuine_count else Wish.JUNKED_FORGERY
            preference = Preference(Wish.RESCUED if label == "ham" else junked, count, direct_count)
        yield user, sender, preference, at


def _add(db: Connection, **row: Any) -> None:
    db.execute(moves.insert(), row)
    _mark_changed(db)


def _remove(db: Connection, condition: ColumnElement[bool]) -> None:
    if db.execute(moves.delete().where(condition)).rowcount:
        _mark_changed(db)


def _mark_changed(db: Connection) -> None:
    db.execute(site.update().values(preferences=os.urandom(8).hex()))
