"""The examples and their labels in one portable file: gzipped JSON, a header and then a line per message."""

import gzip
import zlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Annotated

import msgspec
from sqlalchemy import Connection

from mailfilter import disk
from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import Progress
from mailfilter.store import examples, ledger
from mailfilter.store.database import Database, batches
from mailfilter.store.lesson import Label
from mailfilter.store.recognition import counterparts
from mailfilter.store.schema import labels

_HEADER = b'{"format":"mailfilter-examples","version":1}\n'
_NAMED = b'{"format":"mailfilter-examples",'


class Entry(msgspec.Struct):
    identity: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{1,64}\Z")]
    labels: dict[str, tuple[Label | None, float]]
    """By source. None was withdrawn."""
    raw: bytes | None
    """None for a forgotten message."""


def write(database: Database, path: Path, progress: Progress) -> int:
    """Write one snapshot, and return how many examples it holds."""
    count = 0
    with database.read() as db, disk.replacing(path) as file, gzip.open(file, "wb", 3) as out:
        out.write(_HEADER)
        rows = db.execute(labels.select().order_by(labels.c.identity)).all()
        says = (
            (identity, {row.source: (row.label, row.at) for row in group})
            for identity, group in groupby(rows, lambda row: row.identity)
        )
        for batch in batches(says, 200):
            raws = examples.read_bodies(db, [identity for identity, _ in batch])
            out.write(
                msgspec.json.Encoder().encode_lines(Entry(key, own, raws.get(key)) for key, own in batch)
            )
            count += len(raws)
            progress("Writing", count, None)
        if not rows:  # a mistyped state folder must not replace a good backup
            raise MailfilterError(f"there is nothing to back up in {database.name}")
    return count


def restore(database: Database, path: Path, progress: Progress) -> int:
    """Merge a backup in, and return how many examples it holds. A damaged file changes nothing."""
    total = sum(entry.raw is not None for entry in _read(path))
    with database.read() as db:
        stored_as = counterparts(db, ((entry.identity, entry.raw) for entry in _read(path)))
    done = 0
    for batch in batches(_read(path), 200):
        with database.write() as db:
            _merge(db, {entry.identity: entry for entry in batch if entry.identity not in stored_as})
            for entry in batch:
                if entry.identity in stored_as:  # one at a time, since two may be the same message here
                    _merge(db, {stored_as[entry.identity]: entry})
        done += sum(entry.raw is not None for entry in batch)
        progress("Restoring", done, total)
    return total


def _merge(db: Connection, entries: dict[str, Entry]) -> None:
    says = {key: {who: ledger.Say(*say) for who, say in each.labels.items()} for key, each in entries.items()}
    ledger.restore(db, says, {key: each.raw for key, each in entries.items() if each.raw is not None})


def _read(path: Path) -> Iterator[Entry]:
    try:
        with gzip.open(path) as lines:
            if (header := lines.readline(200)) != _HEADER:
                what = "is from a later release" if header.startswith(_NAMED) else "is not a backup"
                raise MailfilterError(f"{path} {what} of mailfilter")
            yield from map(msgspec.json.Decoder(Entry).decode, lines)
    except (gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise MailfilterError(f"{path} is damaged, or is not a backup of mailfilter: {error}") from error
