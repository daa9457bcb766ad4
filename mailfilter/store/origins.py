"""Where each example came from: the facts that it took over, and the senders that its labels speak of."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Table, exists, func, select

from mailfilter.adjust.senders.sightings import SITE, Kind, Sighting
from mailfilter.api.facts import Facts
from mailfilter.store.engines import upsert
from mailfilter.store.examples import SET_ASIDE
from mailfilter.store.lesson import CLASSES, USER, user_of
from mailfilter.store.schema import example_facts, example_senders, examples, labels
from mailfilter.store.sightings import names


class Provenance(NamedTuple):
    identity: str
    facts: Facts
    senders: list[Sighting]


class Labelled(NamedTuple):
    ham: int
    spam: int
    """The administrator's spam labels."""
    reports: int
    """The users who labelled spam."""


def missing(db: Connection, before: float, limit: int) -> Sequence[str]:
    """Examples labelled `before` a time that have not taken over their facts yet, the latest first."""
    lacking = ~exists().where(example_facts.c.identity == examples.c.identity)
    return db.scalars(
        select(examples.c.identity)
        .where(lacking, examples.c.at < before)
        .order_by(examples.c.revision.desc())
        .limit(limit)
    ).all()


def add(db: Connection, found: Sequence[Provenance]) -> None:
    facts = [{"identity": each.identity, "facts": msgspec.json.encode(each.facts).decode()} for each in found]
    senders = [
        {"identity": each.identity, "kind": sender.kind, "name": sender.name}
        for each in found
        for sender in each.senders
        if sender.is_storable
    ]
    merge(example_facts, db, facts)
    merge(example_senders, db, senders)


def merge(table: Table, db: Connection, rows: list[dict[str, Any]]) -> None:
    """Rows that another node, or a backup, has added already are left alone."""
    if rows:
        db.execute(upsert(db, table).on_conflict_do_nothing(), rows)


def remove_orphans(db: Connection) -> None:
    for table in (example_facts, example_senders):
        db.execute(table.delete().where(~exists().where(examples.c.identity == table.c.identity)))


def reset(db: Connection, name: str) -> int:
    """Let the labels given so far say nothing more of this sender. The examples stay."""
    return db.execute(example_senders.delete().where(names(example_senders.c.name, name))).rowcount


def version(db: Connection) -> tuple[object, ...]:
    """It differs whenever `labelled` may."""
    counts = [db.scalar(select(func.count(each))) for each in (example_senders.c.kind, examples.c.standing)]
    return *counts, *db.execute(select(func.count(), func.max(labels.c.at))).one()


def labelled(db: Connection, agreeing_users: int, name: str | None = None) -> dict[Sighting, Labelled]:
    """What the labels say of each sender, or of those that go by `name`.

    The administrator's labels all count. A user counts once, and only when `agreeing_users` say the same of
    that sender, so no one user can move what holds for the others. A user's ham does tell, for them alone,
    that they use the list or forwarder that it came through.
    """
    groups = example_senders.c.kind, example_senders.c.name, labels.c.source, labels.c.label
    overruled = (labels.c.label != examples.c.label) & ~examples.c.source.startswith(USER)
    query = (
        select(*groups, func.count(), func.count().filter(SET_ASIDE))
        .join(labels, labels.c.identity == example_senders.c.identity)
        .join(examples, examples.c.identity == example_senders.c.identity)
        .where(labels.c.label.in_(CLASSES), ~overruled)
        .group_by(*groups)
    )
    given: Counter[tuple[Sighting, str]] = Counter()
    users: Counter[tuple[Sighting, str]] = Counter()
    for kind, sender, source, label, number, set_aside in db.execute(
        query if name is None else query.where(names(example_senders.c.name, name))
    ):
        user = user_of(source)
        if user is None or kind == Kind.ROUTE:
            given[Sighting(Kind(kind), user or SITE, sender), label] += number
        elif number > set_aside:
            users[Sighting(Kind(kind), SITE, sender), label] += 1
    agreed = Counter({key: number for key, number in users.items() if number >= agreeing_users})
    return {
        each: Labelled(given[each, "ham"] + agreed[each, "ham"], given[each, "spam"], agreed[each, "spam"])
        for each, _ in given + agreed
    }
