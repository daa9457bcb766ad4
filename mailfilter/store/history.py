"""One record for each message judged: taking them in, searching them, and letting them expire."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, Table, func, or_, select, tuple_

from mailfilter import disk
from mailfilter.config import Config
from mailfilter.durations import DAY, HOUR
from mailfilter.store import history_queue, sightings
from mailfilter.store.database import Database, batches
from mailfilter.store.record import Query, Record, Release, storable
from mailfilter.store.schema import history, history_hours, history_records

AT_ONCE = 1000
"""Records in one transaction, so that no other writer waits long and a backlog takes little memory."""
_IDS_AT_ONCE = 100
"""Every look-up has exactly this many. SQLite's driver keeps a statement for each length, 30 MB in all."""

Place = tuple[float, str]
"""A record's time and id, by which records are ordered."""

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Record).decode


def take_queue(config: Config, database: Database) -> Iterator[None]:
    """Move the waiting records into the store, yielding after each transaction."""
    paths = history_queue.waiting(config)
    records: list[Record] = []
    taken = 0
    for number, path in enumerate(paths, 1):
        records += history_queue.read(path)
        if len(records) >= AT_ONCE or number == len(paths):
            with database.write() as db:
                new = add(db, records) if config.history.days else records
                sightings.record(db, [(each, record.time) for record in new for each in record.sightings])
            for each in paths[taken:number]:
                each.unlink(missing_ok=True)
            records, taken = [], number
            yield


def add(db: Connection, records: Sequence[Record]) -> list[Record]:
    """Returns those that were new. After a crash, or beside a command, a batch can come twice."""
    new = {record.id: record for record in records}
    look_up = f"SELECT id FROM {history_records.name} WHERE id IN ({_marks(db, _IDS_AT_ONCE)})"
    for ids in batches(list(new), _IDS_AT_ONCE):
        for (known,) in db.exec_driver_sql(look_up, (*ids, *ids[-1:] * (_IDS_AT_ONCE - len(ids)))).all():
            del new[known]
    if not new:
        return []
    _insert(db, history, [_searched_row(record) for record in new.values()])
    _insert(db, history_records, [(each.id, each.identity or None, _stored(each)) for each in new.values()])
    counts = Counter((int(each.time // HOUR), each.verdict, each.action) for each in new.values())
    for (hour, verdict, action), number in counts.items():
        key = {"hour": hour, "verdict": verdict, "action": action}
        more = history_hours.update().filter_by(**key).values(messages=history_hours.c.messages + number)
        if not db.execute(more).rowcount:
            db.execute(history_hours.insert().values(messages=number, **key))
    return list(new.values())


def search(
    db: Connection, query: Query, limit: int, *, newest_first: bool = True, beyond: Place | None = None
) -> list[Record]:
    """Up to `limit` matches. For the next page, give the place of the last one as `beyond`."""
    columns, place = history.c, tuple_(history.c.time, history.c.id)
    found = select(columns.id).limit(limit)
    found = found.order_by(*([columns.time.desc(), columns.id.desc()] if newest_first else place.clauses))
    position = func.instr if db.dialect.name == "sqlite" else func.strpos  # several times as quick as LIKE
    for name, texts in query.needles().items():
        if len(texts) > 1:  # they differ only at their ends, so one test rules out nearly every row
            found = found.where(position(columns[name], texts[0].strip(" @.")) > 0)
        found = found.where(or_(*[position(columns[name], text) > 0 for text in texts]))
    for name, value in (("verdict", query.verdict), ("action", query.action)):
        if value:
            found = found.where(columns[name] == value)
    if query.since is not None:
        found = found.where(columns.time >= query.since)
    if query.until is not None:
        found = found.where(columns.time < query.until)
    if beyond:
        found = found.where(place < beyond if newest_first else place > beyond)
    ids = db.scalars(found).all()
    records = {record.id: record for some in batches(ids) for record in _load(db, "id", some)}
    return [records[each] for each in ids]


def read_ahead(db: Connection) -> None:
    """Bring what a search reads into the kernel's cache. A server minds its own.

    A search goes from the newest record backwards, so from the disk it gets one page at a time. Counting goes
    forwards, which lets the kernel read ahead.
    """
    if db.dialect.name == "sqlite":
        db.scalar(select(func.count()).select_from(history))


def get(db: Connection, record_id: str) -> Record | None:
    return next(_load(db, "id", [storable(record_id.lower())]), None)


def latest_by_identity(db: Connection, identities: Collection[str]) -> dict[str, Record]:
    found = [record for some in batches(identities) for record in _load(db, "identity", some)]
    return {record.identity: record for record in sorted(found, key=lambda record: record.time)}


def traffic(db: Connection, since: float) -> list[tuple[float, str, str, int]]:
    """How many messages got each verdict and action, by the hour's start, oldest first."""
    rows = history_hours.select().where(history_hours.c.hour >= int(since // HOUR))
    return [(hour * HOUR, *rest) for hour, *rest in db.execute(rows.order_by(history_hours.c.hour))]


def note_release(db: Connection, record_id: str, recipients: list[str]) -> None:
    if record := get(db, record_id):
        record = replace(record, releases=(*record.releases, Release(time.time(), recipients)))
        db.execute(history_records.update().filter_by(id=record.id).values(data=_encode(record)))


def horizon(config: Config) -> float:
    """Records from before this time have expired."""
    return time.time() - config.history.days * DAY


def expire(config: Config, database: Database) -> Iterator[None]:
    """Delete expired records, yielding after each transaction."""
    disk.remove_drafts(history_queue.queue_folder(config))
    before = horizon(config)
    oldest = select(history.c.time, history.c.id).where(history.c.time < before).order_by(history.c.time)
    while True:
        with database.write() as db:
            places = db.execute(oldest.limit(AT_ONCE)).all()
            if not places:
                db.execute(history_hours.delete().where(history_hours.c.hour < int(before // HOUR)))
                return
            for some in batches(places):
                ids = [place.id for place in some]
                db.execute(
                    history.delete().where(
                        history.c.time.between(some[0].time, some[-1].time), history.c.id.in_(ids)
                    )
                )
                db.execute(history_records.delete().where(history_records.c.id.in_(ids)))
        yield


def _stored(record: Record) -> bytes:
    return _encode(replace(record, sightings=()) if record.sightings else record)


def _searched_row(record: Record) -> tuple[object, ...]:
    return record.time, record.id, record.verdict, record.action, *map(storable, record.searchable().values())


def _insert(db: Connection, table: Table, rows: list[tuple[object, ...]]) -> None:
    """The rows go straight to the driver, in the order of the table's columns. That halves their cost."""
    marks = _marks(db, len(table.columns))
    db.exec_driver_sql(f"INSERT INTO {table.name} ({', '.join(table.columns.keys())}) VALUES ({marks})", rows)


def _marks(db: Connection, count: int) -> str:
    return ", ".join(["?" if db.dialect.paramstyle == "qmark" else "%s"] * count)


def _load(db: Connection, column: str, values: Sequence[str]) -> Iterator[Record]:
    return map(
        _decode, db.scalars(select(history_records.c.data).where(history_records.c[column].in_(values))).all()
    )
