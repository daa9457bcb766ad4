"""The table of who writes to whom and who has authenticated, which all nodes share."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, func, select

from mailfilter.adjust.senders.sightings import Sighting
from mailfilter.store.engines import upsert
from mailfilter.store.schema import sightings as table

Stored = Row[str, str, str, str, float, float, int, int]


def record(db: Connection, dated: Iterable[tuple[Sighting, float]], *, again: bool = False) -> None:
    """Count each sighting, made at its time. With `again`, these may all have been counted before."""
    merged: dict[Sighting, tuple[float, float, int]] = {}
    for sighting, at in dated:
        first, last, times = merged.get(sighting, (at, at, 0))
        merged[sighting] = min(first, at), max(last, at), times + 1
    rows = [
        {**each._asdict(), "first": first, "expires": last + each.kind.lifetime, "times": times}
        for each, (first, last, times) in merged.items()
        if each.is_storable
    ]
    merge(db, rows, again=again)


def merge(db: Connection, rows: list[dict[str, Any]], *, again: bool = True) -> None:
    """Add rows, such as a backup's, to those that are there."""
    now = time.time()
    if not (rows := [row for row in rows if row["times"] and row["expires"] > now]):
        return
    rows = [row | {"revision": revision} for revision, row in enumerate(rows, _next_revision(db))]
    insert = upsert(db, table)
    old, new = table.c, insert.excluded
    changes = {
        "first": case(((old.times == 0) | (new.first < old.first), new.first), else_=old.first),
        "expires": _greater(old.expires, new.expires),
        "times": _greater(old.times, new.times) if again else old.times + new.times,
        "revision": new.revision,
    }
    db.execute(insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes), rows)


def since(db: Connection, revision: int, limit: int) -> Sequence[Stored]:
    """The rows that changed after `revision`, oldest first. Those that were reset have no `times`."""
    return db.execute(
        table.select().where(table.c.revision > revision).order_by(table.c.revision).limit(limit)
    ).all()


def latest_revision(db: Connection) -> int:
    return db.scalar(select(func.max(table.c.revision))) or 0


def about(db: Connection, name: str) -> Sequence[Stored]:
    """All that is known of an address, a domain with its addresses, a list or a network."""
    columns = table.c.name, table.c.detail
    wanted = names(table.c.name, name) | names(table.c.detail, name)
    return db.execute(table.select().where(wanted, table.c.times > 0).order_by(table.c.kind, *columns)).all()


def owned_by(db: Connection, owner: str) -> Sequence[Stored]:
    return db.execute(table.select().where(table.c.owner == owner, table.c.times > 0)).all()


def reset(db: Connection, rows: Sequence[Stored]) -> None:
    """Empty these rows. They stay until they expire, so that every node hears of it."""
    for revision, row in enumerate(rows, _next_revision(db)):
        same = [column == getattr(row, column.name) for column in table.primary_key]
        db.execute(table.update().where(*same).values(times=0, revision=revision))


def expire(db: Connection) -> None:
    db.execute(table.delete().where(table.c.expires < time.time(), table.c.revision < latest_revision(db)))


def names(column: ColumnElement[str], name: str) -> ColumnElement[bool]:
    """Whether the column holds this name, an address or subdomain within it, or a list of this name."""
    within = column.endswith(f"@{name}", autoescape=True) | column.endswith(f".{name}", autoescape=True)
    return (column == name) | within | column.startswith(f"{name} via ", autoescape=True)


def _next_revision(db: Connection) -> int:
    """Each row has its own. They follow the clock, so that they still rise after the store is replaced."""
    return max(latest_revision(db) + 1, time.time_ns() // 1000)


def _greater(one: ColumnElement[float], other: ColumnElement[float]) -> ColumnElement[float]:
    return case((one > other, one), else_=other)
