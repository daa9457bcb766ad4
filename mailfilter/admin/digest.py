"""Telling each user what is newly held for them."""

import asyncio
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mailfilter import disk
from mailfilter.adjust.senders.ourselves import Ourselves
from mailfilter.admin import digest_mail, links
from mailfilter.admin.quarantine import list_held
from mailfilter.admin.wording import is_plain_address
from mailfilter.api.errors import ConfigError
from mailfilter.config import Config
from mailfilter.daemon.announcement import with_daemons_next_hop
from mailfilter.delivery.maildir import Origin
from mailfilter.delivery.release import send
from mailfilter.delivery.reply import Reply
from mailfilter.mail.recipients import mailbox, names_of
from mailfilter.policy.decision import Action
from mailfilter.store.record import Query, Record


class Digest(NamedTuple):
    user: str
    messages: int
    reply: Reply | None
    """The next hop's answer, or None if the digest was not sent."""


def send_digests(config: Config, damaged: Callable[[str], None], *, dry_run: bool) -> Iterator[Digest]:
    """Send a digest to each user with news. One that the next hop refuses is sent again the next time."""
    sender = config.digest.sender
    if not sender:
        raise ConfigError("no digest is sent until `sender` is set under [digest]")
    config = with_daemons_next_hop(config)
    with disk.lock(disk.make_folder(config.state) / "digest.lock", wait=True):
        held = list(list_held(config, Query(action=Action.QUARANTINE), damaged))
        told = Told(config.state / "digests", {record.id for record in held})
        for user, records in _news(config, held, told).items():
            reply = None
            if not dry_run:
                content = digest_mail.compose(config, user, records, links.link_for(config, user))
                origin = Origin(sender.encode(), [user.encode()])
                (reply,) = asyncio.run(send(config, origin, content)).values()
                if reply.ok:
                    told.add(user, [record.id for record in records])
            yield Digest(user, len(records), reply)


class Told:
    """Which messages each user has been told of. The file gains a line with each digest that is sent."""

    def __init__(self, path: Path, still_held: set[str]) -> None:
        self._path = path
        self.ids: dict[str, set[str]] = defaultdict(set)
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(ValueError):  # a crash cut the line short
                user, ids = json.loads(line)
                self.ids[user] |= still_held.intersection(ids)
        with disk.replacing(path) as file:
            file.writelines(_line(user, sorted(ids)) for user, ids in self.ids.items() if ids)

    def add(self, user: str, ids: list[str]) -> None:
        with self._path.open("ab", buffering=0) as file:
            file.write(_line(user, ids))
            os.fsync(file.fileno())


def _line(user: str, ids: list[str]) -> bytes:
    return json.dumps([user, ids]).encode() + b"\n"


def _news(config: Config, held: list[Record], told: Told) -> dict[str, list[Record]]:
    news, ourselves = defaultdict(list), Ourselves(config)
    for record in held:
        for user in dict.fromkeys(map(mailbox, record.recipients)):
            if record.id not in told.ids[user]:
                news[user].append(record)
    return {user: news[user] for user in sorted(news) if _gets_digests(config, ourselves, user)}


def _gets_digests(config: Config, ourselves: Ourselves, user: str) -> bool:
    """Spammers make up recipients. Nobody is written to at a malformed address or outside our domains."""
    if not set(names_of(user)).isdisjoint(config.digest.skip):
        return False
    if "@" not in user:
        return is_plain_address(f"{user}@localhost")
    return is_plain_address(user) and (ourselves.owns(user) or not ourselves.registered_domains)
