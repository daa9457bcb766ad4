"""The senders that the postmaster has allowed or blocked in the console. All nodes share them."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, select

from mailfilter.adjust.listings import Side
from mailfilter.store.record import storable
from mailfilter.store.schema import listings, site


class Listing(NamedTuple):
    party: str
    """An address, a domain or a network."""
    side: Side
    at: float


def newest_first(db: Connection) -> list[Listing]:
    rows = db.execute(listings.select().order_by(listings.c.at.desc()))
    return [Listing(row.party, Side(row.side), row.at) for row in rows]


def side_of(db: Connection, party: str) -> Side | None:
    side = db.scalar(select(listings.c.side).filter_by(party=storable(party)))
    return Side(side) if side else None


def put(db: Connection, listing: Listing) -> None:
    remove(db, listing.party)
    db.execute(listings.insert().values(listing._asdict()))


def merge(db: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """Enter another store's rows. Of two entries for one party, the later stands."""
    own = {each.party: each.at for each in newest_first(db)}
    for row in rows:
        if row["at"] > own.get(row["party"], 0):
            put(db, Listing(row["party"], Side(row["side"]), row["at"]))


def remove(db: Connection, party: str) -> bool:
    db.execute(site.update().values(listings=os.urandom(8).hex()))
    return bool(db.execute(listings.delete().filter_by(party=storable(party))).rowcount)


def published(db: Connection) -> bytes:
    """What `adjust.listings.Listings` loads."""
    return msgspec.json.encode({each.party: each.side for each in newest_first(db)})
