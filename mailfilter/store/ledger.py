"""Recording and withdrawing labels. Each source has one say on a message, and the latest say wins."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, select

from mailfilter.store import corrections, moves
from mailfilter.store.database import batches
from mailfilter.store.examples import Standing
from mailfilter.store.lesson import Lesson, user_of
from mailfilter.store.schema import bodies, examples, labels, site

BY_HAND = "examples"
"""The source of the labels that the administrator gives to single examples. They are never set aside."""
FORGOTTEN = "forgotten"
"""The source of the mark that outranks a forgotten message's files."""


class Say(NamedTuple):
    label: str | None
    at: float


Says = dict[str, dict[str, Say]]
"""By message, then by source."""


def record(db: Connection, lessons: Sequence[Lesson]) -> list[Lesson]:
    """Record one batch. Returns the lessons that were news: not repeats, and not overruled by later ones."""
    says = _load(db, {lesson.identity for lesson in lessons})
    news, touched, now = [], set(), time.time()
    # A wrong clock can date a label in the future. Such a label must not outrank those that really follow it.
    for lesson in sorted((replace(each, at=min(each.at, now)) for each in lessons), key=lambda each: each.at):
        own = says[lesson.identity]
        own |= {source: Say(say.label, lesson.at - 1) for source, say in own.items() if say.at > now}
        prior, before = own.get(lesson.source), _winner(own)
        if prior and (lesson.repeat or lesson.at < prior.at):
            continue
        own.update(_after(lesson, own))
        touched.add(lesson.identity)
        winner = _winner(own)
        if lesson.label == "forget":
            fresh = winner != before or bool(prior and prior.label)
        else:
            known = prior and prior.label == lesson.label and before and before[1] == lesson.label
            fresh = winner == (lesson.source, lesson.label) and not known
        if fresh:
            news.append(lesson)
    raws = {each.identity: each.raw for each in lessons}
    senders = {each.identity: each.sender for each in lessons}
    _save(db, {identity: says[identity] for identity in touched}, raws, senders)
    corrections.follow(db, news)
    moves.follow(db, news)
    return news


def withdraw(db: Connection, source: str) -> int:
    """Take back all that a source has said, as if it had never spoken. Returns how many labels that was."""
    standing = (labels.c.source == source) & labels.c.label.in_(("ham", "spam"))
    identities = db.scalars(select(labels.c.identity).where(standing)).all()
    take_back(db, source, identities)
    if user := user_of(source):
        moves.withdraw(db, user)
    return len(identities)


def take_back(db: Connection, source: str, identities: Iterable[str]) -> None:
    """Withdraw what a source has said of these messages. Their files do not say it again."""
    for batch in batches(identities):
        says = _load(db, batch)
        _save(db, {key: own | {source: Say(None, time.time())} for key, own in says.items()}, {})
    corrections.remove_orphans(db)


def retract(db: Connection, identity: str, source: str) -> None:
    """Erase a label that was never meant: one given to the first part of a file."""
    says = _load(db, [identity])
    if says[identity].pop(source, None):
        _save(db, says, {})
        corrections.remove_orphans(db)
        if user := user_of(source):
            moves.forget(db, identity, user)


def evict(db: Connection, identities: Collection[str]) -> None:
    """Drop examples to make room. Unlike forgotten ones, they leave no mark."""
    for batch in batches(identities):
        _save(db, {identity: {} for identity in batch}, {})
    corrections.remove_orphans(db)


def said(db: Connection, identity: str, source: str) -> str | None:
    label: str | None = db.scalar(select(labels.c.label).filter_by(identity=identity, source=source))
    return label


def restore(db: Connection, saved: Says, raws: Mapping[str, bytes]) -> None:
    """Merge in another store's labels, keeping each source's latest."""
    says = _load(db, saved)
    for identity, theirs in saved.items():
        own = says[identity]
        own |= {source: say for source, say in theirs.items() if source not in own or say.at > own[source].at}
    _save(db, says, raws)
    corrections.remove_orphans(db)


def _after(lesson: Lesson, own: dict[str, Say]) -> dict[str, Say]:
    if lesson.label != "forget":
        return {lesson.source: Say(lesson.label, lesson.at)}
    if user_of(lesson.source):  # a user can take back only their own word
        return {lesson.source: Say(None, lesson.at)}
    earlier = {source: Say(None, lesson.at) for source, say in own.items() if say.at <= lesson.at}
    return earlier | {FORGOTTEN: Say("forget", lesson.at)}


def _winner(own: dict[str, Say]) -> tuple[str, str] | None:
    """The source and label that stand. A tie goes to ham."""
    spoken = [(say.at, say.label != "spam", source, say.label) for source, say in own.items() if say.label]
    latest = max(spoken, default=None)
    return None if latest is None or latest[3] == "forget" else latest[2:]


def _load(db: Connection, identities: Iterable[str]) -> Says:
    says: Says = defaultdict(dict)
    for identity, source, label, at in db.execute(
        labels.select().where(labels.c.identity.in_(list(identities)))
    ):
        says[identity][source] = Say(label, at)
    return says


def _save(db: Connection, says: Says, raws: Mapping[str, bytes], senders: Mapping[str, str] = {}) -> None:
    """Replace these messages' labels, and bring their examples into line."""
    if not says:
        return
    db.execute(labels.delete().where(labels.c.identity.in_(says)))
    rows = [
        {"identity": identity, "source": source, "label": say.label, "at": say.at}
        for identity, own in says.items()
        for source, say in own.items()
    ]
    if rows:
        db.execute(labels.insert(), rows)
    _settle(db, says, raws, senders)


def _settle(db: Connection, says: Says, raws: Mapping[str, bytes], senders: Mapping[str, str]) -> None:
    present = {
        row.identity: row for row in db.execute(examples.select().where(examples.c.identity.in_(says)))
    }
    revision = db.execute(select(site.c.revision)).scalar_one() + 1
    changed, gone = {}, []
    for identity, own in says.items():
        old = present.get(identity)
        if (winner := _winner(own)) is None:
            gone += [identity] if old else []
            continue
        source, label = winner
        backed = old and old.label == label == own.get(old.source, Say(None, 0)).label
        # A label that is set aside gets a new hearing when anybody speaks for it, and the administrator's
        # word for a user's label replaces it.
        seconded = (
            old and source != old.source and (old.standing or (user_of(old.source) and not user_of(source)))
        )
        if (seconded or not backed) and (old or identity in raws):
            row = {"label": label, "source": source, "at": own[source].at, "revision": revision}
            sender = old.sender if old else senders.get(identity)
            standing = Standing.CONFIRMED if source == BY_HAND else None
            changed[identity] = {"identity": identity, "sender": sender, "standing": standing, **row}
    if not (changed or gone):
        return
    db.execute(site.update().values(revision=revision))
    db.execute(examples.delete().where(examples.c.identity.in_([*gone, *(changed.keys() & present)])))
    db.execute(bodies.delete().where(bodies.c.identity.in_(gone)))
    if changed:
        db.execute(examples.insert(), list(changed.values()))
    if new := [
        {"identity": identity, "raw": raws[identity]} for identity in changed if identity not in present
    ]:
        db.execute(bodies.insert(), new)
