"""Keeping the store within its count and age."""

import time
from collections import deque

from sqlalchemy import func, select

from mailfilter.config import Config
from mailfilter.store import corrections, examples, ledger, schema
from mailfilter.store.database import Database
from mailfilter.store.lesson import CLASSES

AGELESS = 1000
"""Examples of each class that no age removes: a quiet site keeps its filter."""


def enforce(database: Database, config: Config) -> None:
    horizon = time.time() - config.store.max_age_days * 86400
    with database.write() as db:
        corrections.expire(db)
        total, oldest = db.execute(select(func.count(), func.min(schema.examples.c.at))).one()
        if total > config.store.max_examples or (total and oldest < horizon):
            ledger.evict(db, _surplus(examples.oldest_first(db), config, horizon))


def _surplus(ordered: list[examples.Example], config: Config, horizon: float) -> list[str]:
    within, beyond = examples.split_by_share(ordered, config.learning)
    classes = [deque(example for example in within if example.label == label) for label in CLASSES]
    dropped = [example for example in beyond if example.at < horizon]
    spare = deque(example for example in beyond if example.at >= horizon)
    for queue in classes:
        while len(queue) > AGELESS and queue[0].at < horizon:
            dropped.append(queue.popleft())
    while len(ordered) - len(dropped) > config.store.max_examples:
        dropped.append((spare or max(classes, key=len)).popleft())
    return [example.identity for example in dropped]
