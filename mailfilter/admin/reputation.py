"""Inspecting, resetting and seeding what is known of senders."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path

import msgspec

from mailfilter.adjust.parties import ip_address
from mailfilter.adjust.senders.sender import network_of
from mailfilter.adjust.senders.sightings import Kind, Sighting
from mailfilter.admin import history
from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import Progress, silent
from mailfilter.labels.provenance import take_over_facts
from mailfilter.labels.seeding import seed
from mailfilter.mail.recipients import mailbox
from mailfilter.mailboxes import Mail, Reason, Skipped, read_path
from mailfilter.mailboxes.names import Role, role_of
from mailfilter.policy.accounts import Accounts
from mailfilter.store import origins, sightings
from mailfilter.store.known_senders import KnownSenders
from mailfilter.store.node import Node
from mailfilter.store.record import local_time

_INDEXES = (Kind.SPELLING, Kind.SENT)
"""These only help to find the others, or are too many to list."""


class KnownSender(msgspec.Struct, frozen=True):
    kind: Kind
    name: str
    user: str
    """Whom it holds for; empty for everybody."""
    address: str = ""
    """For a person's name, the address that goes with it."""
    messages: int = 0
    first: datetime | None = None
    last: datetime | None = None
    ham: int = 0
    spam: int = 0


def show_reputation(node: Node, name: str) -> list[KnownSender]:
    """What is known of an address, a domain with its addresses, a list or a network."""
    name = _spelled(name)
    _catch_up(node)
    with node.database.read() as db:
        seen = {
            Sighting(Kind(row.kind), row.owner, row.name, row.detail): row
            for row in sightings.about(db, name)
        }
        labelled = origins.labelled(db, node.config.learning.agreeing_users, name)
    found = []
    for each in sorted(each for each in seen.keys() | labelled.keys() if each.kind not in _INDEXES):
        ham, spam, reports = labelled.get(each, (0, 0, 0))
        known = KnownSender(each.kind, each.name, each.owner, each.detail, ham=ham, spam=spam + reports)
        if row := seen.get(each):
            first, last = local_time(row.first), local_time(row.expires - each.kind.lifetime)
            known = msgspec.structs.replace(known, messages=row.times, first=first, last=last)
        found.append(known)
    return found


def reset_reputation(node: Node, name: str, *, correspondents: bool = False) -> int:
    """Forget what is known of a sender, and lift an account's limit on this node. Examples stay.

    With `correspondents`, also forget whom this user has written to. Returns how many records went.
    """
    name = _spelled(name)
    _catch_up(node)
    with node.database.read() as db:
        rows = [*sightings.about(db, name), *(sightings.owned_by(db, name) if correspondents else ())]
    with node.database.write() as db:
        sightings.reset(db, rows)
        count = len(rows) + origins.reset(db, name) + Accounts(node.config.state).reset(name)
    if not count:
        raise MailfilterError(f"nothing is known of {name}")
    _catch_up(node)
    return count


def seed_reputation(
    node: Node, paths: Iterable[Path], skip: Callable[[str], None], *, sent: bool, progress: Progress = silent
) -> Counter[Role]:
    """Read mailboxes, and count the sent and the kept messages that taught something.

    A folder's name tells whether its mail was sent, unless `sent` says that all of it was.
    """
    counts: Counter[Role] = Counter()
    for path in paths:
        for role, mails in groupby(_mails(path, skip), partial(_role, path, sent)):
            if role in (Role.SENT, Role.KEPT):
                for taught in seed(node.config, node.database, mails, sent=role is Role.SENT):
                    counts[role] += taught
                    progress("Reading", counts.total(), None)
    _catch_up(node)
    return counts


def _mails(path: Path, skip: Callable[[str], None]) -> Iterator[Mail]:
    for item in read_path(path):
        if not isinstance(item, Skipped):
            yield item
        elif item.reason not in (Reason.INDEX, Reason.TEMPORARY):
            skip(str(item))


def _role(root: Path, sent: bool, mail: Mail) -> Role:
    """Going by the names of `root` and of the folders and the mbox within it."""
    if sent:
        return Role.SENT
    base = root.absolute().parent if root.name not in ("cur", "new") else root.absolute().parents[1]
    parts = os.path.relpath(mail.path, base).split("/")
    named = parts[:-2] if parts[-2:-1] in (["cur"], ["new"]) else [*parts[:-1], parts[-1].partition(":")[0]]
    return min(map(_role_of, named), key=lambda role: role.value, default=Role.KEPT)


_role_of = lru_cache(maxsize=256)(role_of)


def _catch_up(node: Node) -> None:
    """Do now what the daemon would do within seconds, since it may not be running."""
    history.catch_up(node.config, node.database)
    known = KnownSenders(node.config, node.database)
    while take_over_facts(node.config, node.database) or known.copy_sightings():
        pass
    known.copy_labels()


def _spelled(name: str) -> str:
    name = name.strip().lower().removeprefix("@").removeprefix("list:")
    if not name or not name.isprintable():
        raise MailfilterError(f"{name!r} is not an address, a domain, a list or a network")
    return network_of(client) if (client := ip_address(name)) else mailbox(name)
