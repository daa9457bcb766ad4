"""What people have taught, in one portable file.

It is gzipped JSON: a header, a line per message, and from version 2 a line per row of the further tables.
"""

import gzip
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import msgspec
from sqlalchemy import Connection, Table, bindparam

from mailfilter import disk
from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import Progress
from mailfilter.store import examples, ledger, listings, moves, origins, schema, sightings
from mailfilter.store.database import Database, batches
from mailfilter.store.lesson import Label
from mailfilter.store.recognition import counterparts
from mailfilter.store.schema import labels

_HEADERS = [b'{"format":"mailfilter-examples","version":%d}\n' % version for version in (1, 2)]
_NAMED = b'{"format":"mailfilter-examples",'
_CARRIED: dict[Table, Callable[[Connection, list[dict[str, Any]]], None]] = {
    schema.listings: listings.merge,
    schema.moves: moves.merge,
    schema.sightings: sightings.merge,
    schema.example_facts: partial(origins.merge, schema.example_facts),
    schema.example_senders: partial(origins.merge, schema.example_senders),
}
"""The further tables that hold what people decided, each with the function that merges its rows in."""


class Entry(msgspec.Struct, omit_defaults=True):
    identity: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{1,64}\Z")]
    labels: dict[str, tuple[Label | None, float]]
    """By source. None was withdrawn."""
    raw: bytes | None
    """None for a forgotten message."""
    sender: str | None = None
    standing: str | None = None


class TableRow(msgspec.Struct):
    table: str
    row: dict[str, Any]


def write(database: Database, path: Path, progress: Progress) -> int:
    """Write one snapshot, and return how many examples it holds."""
    count, encode = 0, msgspec.json.Encoder().encode_lines
    with database.read() as db, disk.replacing(path) as file, gzip.open(file, "wb", 3) as out:
        out.write(_HEADERS[-1])
        notes = {each.identity: (each.sender, each.standing) for each in examples.oldest_first(db)}
        rows = db.execute(labels.select().order_by(labels.c.identity)).all()
        says = (
            (identity, {row.source: (row.label, row.at) for row in group})
            for identity, group in groupby(rows, lambda row: row.identity)
        )
        for batch in batches(says, 200):
            raws = examples.read_bodies(db, [identity for identity, _ in batch])
            out.write(encode(Entry(key, own, raws.get(key), *notes.get(key, ())) for key, own in batch))
            count += len(raws)
            progress("Writing", count, None)
        carried = sum(out.write(encode(some)) for some in batches(_table_rows(db)))
        if not (rows or carried):  # a mistyped state folder must not replace a good backup
            raise MailfilterError(f"there is nothing to back up in {database.name}")
    return count


def _table_rows(db: Connection) -> Iterator[TableRow]:
    for table in _CARRIED:
        for row in db.execute(table.select().execution_options(yield_per=5000)).mappings():
            yield TableRow(str(table.name), {str(column): value for column, value in row.items()})


def restore(database: Database, path: Path, progress: Progress) -> int:
    """Merge a backup in, and return how many examples it holds. A damaged file changes nothing."""
    total = sum(entry.raw is not None for entry in _entries(path))
    with database.read() as db:
        stored_as = counterparts(db, ((entry.identity, entry.raw) for entry in _entries(path)))
    done = 0
    for batch in batches(_entries(path), 200):
        with database.write() as db:
            _merge(db, {entry.identity: entry for entry in batch if entry.identity not in stored_as})
            for entry in batch:
                if entry.identity in stored_as:  # one at a time, since two may be the same message here
                    _merge(db, {stored_as[entry.identity]: entry})
        done += sum(entry.raw is not None for entry in batch)
        progress("Restoring", done, total)
    merges = {str(table.name): merge for table, merge in _CARRIED.items()}
    carried = (line for line in _read(path) if isinstance(line, TableRow) and line.table in merges)
    for name, lines in groupby(carried, lambda line: line.table):
        for rows in batches(line.row for line in lines):
            for row in rows:
                if row.get("identity") in stored_as:
                    row["identity"] = stored_as[row["identity"]]
            with database.write() as db:
                merges[name](db, rows)
    return total


def _merge(db: Connection, entries: dict[str, Entry]) -> None:
    says = {key: {who: ledger.Say(*say) for who, say in each.labels.items()} for key, each in entries.items()}
    ledger.restore(db, says, {key: each.raw for key, each in entries.items() if each.raw is not None})
    table = schema.examples
    unread = table.update().where(table.c.identity == bindparam("key"), table.c.sender.is_(None))
    if notes := [
        {"key": key, "sender": each.sender, "standing": each.standing}
        for key, each in entries.items()
        if each.sender is not None
    ]:
        db.execute(unread, notes)


def _entries(path: Path) -> Iterator[Entry]:
    return (line for line in _read(path) if isinstance(line, Entry))


def _read(path: Path) -> Iterator[Entry | TableRow]:
    try:
        with gzip.open(path) as lines:
            if (header := lines.readline(200)) not in _HEADERS:
                what = "is from a later release" if header.startswith(_NAMED) else "is not a backup"
                raise MailfilterError(f"{path} {what} of mailfilter")
            for line in lines:
                yield msgspec.json.decode(line, type=TableRow if line.startswith(b'{"table"') else Entry)
    except (gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise MailfilterError(f"{path} is damaged, or is not a backup of mailfilter: {error}") from error
