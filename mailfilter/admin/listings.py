"""Allowing and blocking senders for the whole site, without editing the config."""

import time

from mailfilter.adjust.listings import Side
from mailfilter.api.errors import MailfilterError
from mailfilter.config.policy import Party
from mailfilter.config.serving import WIDEST_PEER_PREFIX
from mailfilter.store import listings
from mailfilter.store.node import Node

LONGEST = 320


def all_listings(node: Node) -> list[listings.Listing]:
    with node.database.read() as db:
        return listings.newest_first(db)


def side_of(node: Node, party: str) -> Side | None:
    """The list that has exactly this entry, if one does."""
    with node.database.read() as db:
        return listings.side_of(db, party)


def add_listing(node: Node, text: str, side: Side) -> str:
    """Put a party on one list and take it off the other. Returns its name as it is listed."""
    try:
        party = Party(text)
    except ValueError:
        raise MailfilterError(f"{text!r} is not an address, a domain or a network") from None
    if len(party) > LONGEST or not party.isprintable():
        raise MailfilterError("an entry must be printable, and no longer than an address can be")
    if party.network.prefixlen < WIDEST_PEER_PREFIX if party.network else "." not in party:
        raise MailfilterError(
            f"the entry {party} would cover too many senders; the config's lists can take it"
        )
    if side is Side.ALLOW and not party.network and not node.config.verifiers:
        raise MailfilterError(
            f"anyone can forge {party}, so allowing it needs [dns] or `policy.trusted_authserv_ids`"
        )
    with node.database.write() as db:
        listings.put(db, listings.Listing(str(party), side, time.time()))
    node.installer.update()
    return str(party)


def remove_listing(node: Node, party: str) -> None:
    with node.database.write() as db:
        if not listings.remove(db, party):
            raise MailfilterError(f"there is no entry {party}")
    node.installer.update()
