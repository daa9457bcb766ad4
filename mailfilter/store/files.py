"""Which files this node has already read, so that each is learned once."""

import os
from collections.abc import Collection, Iterable, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from mailfilter.store.database import batches
from mailfilter.store.schema import files

_LISTED = 0
"""The name of the row that says when its folder was last listed in full."""


class Seen(NamedTuple):
    name: int
    size: int
    modified: int
    arrived: float
    identity: str | None = None
    skipped: str | None = None
    path: str | None = None
    copies: int | None = 0


def key(name: str) -> int:
    return int.from_bytes(blake2b(os.fsencode(name), digest_size=8).digest(), "big", signed=True)


def node_key(state: Path) -> int:
    return key(f"{os.uname().nodename}:{state.resolve()}")


class FolderIndex:
    def __init__(self, node: int, folder: str) -> None:
        self._place = {"node": node, "folder": key(folder)}

    def stamps(self, db: Connection, names: Collection[int] | None) -> dict[int, int]:
        """A hash of size and time for these files, or for all."""
        query = select(files.c.name, files.c.size, files.c.modified).filter_by(**self._place)
        queries = (
            [query] if names is None else [query.where(files.c.name.in_(some)) for some in batches(names)]
        )
        rows = (row for each in queries for part in db.execute(each).partitions(2000) for row in part)
        return {name: hash((size, modified)) for name, size, modified in rows if name != _LISTED}

    def get(self, db: Connection, names: Sequence[int]) -> list[Seen]:
        return self._where(db, files.c.name.in_(names))

    def maybe_copied(self, db: Connection) -> list[Seen]:
        """The messages that have copies elsewhere, and those whose copies have not been counted."""
        return self._where(db, files.c.identity.is_not(None) & files.c.copies.is_distinct_from(0))

    def _where(self, db: Connection, condition: ColumnElement[bool]) -> list[Seen]:
        query = select(*(files.c[field] for field in Seen._fields)).filter_by(**self._place)
        return [Seen(*row) for row in db.execute(query.where(condition))]

    def put(self, db: Connection, seen: Sequence[Seen]) -> None:
        if rows := {each.name: each._asdict() | self._place for each in seen}:
            self.remove(db, rows)
            db.execute(files.insert(), list(rows.values()))

    def remove(self, db: Connection, names: Iterable[int]) -> None:
        for batch in batches(names):
            db.execute(files.delete().filter_by(**self._place).where(files.c.name.in_(batch)))

    def listed_at(self, db: Connection) -> float | None:
        return next((mark.arrived for mark in self.get(db, [_LISTED])), None)

    def mark_listed(self, db: Connection, at: float) -> None:
        self.put(db, [Seen(_LISTED, 0, 0, at)])


def skipped(db: Connection, node: int) -> dict[str, tuple[int, str]]:
    """For each reason, how many files are skipped, and one of them."""
    query = select(files.c.skipped, func.count(), func.min(files.c.path)).group_by(files.c.skipped)
    rows = db.execute(
        query.where(files.c.skipped > "", files.c.node + 0 == node)
    )  # + 0: use the reasons' index
    return {reason: (number, path) for reason, number, path in rows}


def keep_only(db: Connection, node: int, folders: Iterable[str]) -> None:
    """Stop reporting skipped files in folders that are no longer watched."""
    reporting = (files.c.skipped > "") & (files.c.node + 0 == node)
    stale = set(db.scalars(select(files.c.folder).where(reporting).distinct())) - set(map(key, folders))
    for batch in batches(stale):
        db.execute(files.delete().where(reporting, files.c.folder.in_(batch)))
