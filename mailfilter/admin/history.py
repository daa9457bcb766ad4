"""Finding out what became of a message."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from mailfilter.api.errors import MailfilterError
from mailfilter.config import Config
from mailfilter.store import history
from mailfilter.store.database import Database
from mailfilter.store.record import Query, Record, local_time

PAGE = 1000


def catch_up(config: Config, database: Database) -> None:
    """Take in what this node's workers have queued, so that a search finds even the last message."""
    for _ in history.take_queue(config, database):
        pass


def search(
    config: Config,
    database: Database,
    query: Query,
    limit: int,
    *,
    newest_first: bool = True,
    beyond: history.Place | None = None,
) -> list[Record]:
    """One page of the records that match and have not expired."""
    query = replace(query, since=max(query.since or 0, history.horizon(config)))
    with database.read() as db:
        return history.search(db, query, limit, newest_first=newest_first, beyond=beyond)


def every_match(config: Config, database: Database, query: Query, *, newest_first: bool) -> Iterator[Record]:
    """Every match. It is read a page at a time, so a slow reader holds neither memory nor a transaction."""
    beyond = None
    while True:
        page = search(config, database, query, PAGE, newest_first=newest_first, beyond=beyond)
        yield from page
        if len(page) < PAGE:
            return
        beyond = page[-1].time, page[-1].id


def find(config: Config, database: Database, any_id: str) -> list[Record]:
    """The record with this id, or else those with this queue id. A message that was retried has several."""
    with database.read() as db:
        record = history.get(db, any_id.strip())
    found = [record] if record and record.time >= history.horizon(config) else []
    query = Query(queue_id=any_id or "-")
    if not (found := found or list(every_match(config, database, query, newest_first=False))):
        kept = f"history goes back {config.history.days:g} days"
        raise MailfilterError(f"no file, and no message in the history, is called {any_id}; {kept}")
    return found


def as_json(record: Record) -> dict[str, Any]:
    """The record under the names that the log uses."""
    fields = msgspec.structs.asdict(record)
    fields["from"], fields["bytes"] = fields.pop("author"), fields.pop("size")
    del fields["sightings"]
    return fields | {
        "time": local_time(record.time).isoformat(),
        "queue_id": record.queue_id or record.next_queue_id,
        "facts": list(record.facts),
        "fact_values": {name: value for name, value in record.facts.items() if value},
        "adjustments": [msgspec.structs.asdict(each) for each in record.adjustments],
        "releases": [
            {"time": local_time(each.time).isoformat(), "recipients": each.recipients}
            for each in record.releases
        ],
    }
