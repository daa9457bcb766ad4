"""Keeping the store within its count and age."""

import logging
import time
from collections import deque

from sqlalchemy import Column, Connection, func, select

from mailfilter.config import Config
from mailfilter.durations import DAY
from mailfilter.store import corrections, examples, ledger
from mailfilter.store.database import Database
from mailfilter.store.lesson import CLASSES, USER
from mailfilter.store.schema import examples as table
from mailfilter.store.schema import labels, site

AGELESS = 1000
"""Examples of each class that no age removes: a quiet site keeps its filter."""

log = logging.getLogger(__name__)


def enforce(database: Database, config: Config) -> None:
    """Drop what is beyond the limits. Every drop is logged, and counted for `status`."""
    with database.write() as db:
        corrections.expire(db)
        aged = _aged(db, time.time() - config.store.max_age_days * DAY)
        _drop(db, aged, site.c.aged_out, "that users labelled longer ago than `store.max_age_days`")
        _drop(db, _surplus(db, config), site.c.crowded_out, "to stay within `store.max_examples`")


def _aged(db: Connection, horizon: float) -> list[str]:
    """Users' old examples. One that the administrator has labelled too never ages."""
    given = select(labels).where(labels.c.identity == table.c.identity, labels.c.label.in_(CLASSES))
    by_users = table.c.source.startswith(USER) & ~given.where(~labels.c.source.startswith(USER)).exists()
    aged: list[str] = []
    for label in CLASSES:
        old = select(table.c.identity).where(table.c.label == label, table.c.at < horizon, by_users)
        if found := db.scalars(old.order_by(table.c.at)).all():
            total = db.execute(select(func.count()).where(table.c.label == label)).scalar_one()
            aged += found[: max(total - AGELESS, 0)]
    return aged


def _surplus(db: Connection, config: Config) -> list[str]:
    """What goes beyond a user's share is dropped first, and then the oldest of the larger class."""
    excess = db.execute(select(func.count()).select_from(table)).scalar_one() - config.store.max_examples
    if excess <= 0:
        return []
    within, beyond = examples.split_by_share(examples.oldest_first(db), config.learning)
    classes = [deque(example for example in within if example.label == label) for label in CLASSES]
    spare = deque(beyond)
    return [(spare or max(classes, key=len)).popleft().identity for _ in range(excess)]


def _drop(db: Connection, identities: list[str], counter: Column[int], why: str) -> None:
    if identities:
        ledger.evict(db, identities)
        db.execute(site.update().values({counter: counter + len(identities)}))
        log.warning("dropped %s examples %s", f"{len(identities):,}", why)
