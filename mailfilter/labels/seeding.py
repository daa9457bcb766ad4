"""Learning who writes to whom from mail that is already in users' folders. Only headers are used."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from mailfilter import disk
from mailfilter.adjust.senders.sightings import Kind, Sighting, addressees, of_received, of_sent
from mailfilter.config import Config
from mailfilter.labels import users
from mailfilter.labels.provenance import header_of, presumed_routes, stored_sender
from mailfilter.mail.arrival import arrived_at
from mailfilter.mail.recipients import mailbox
from mailfilter.mailboxes import Mail, Skipped
from mailfilter.mailboxes.formats import read_file
from mailfilter.store import sightings
from mailfilter.store.database import Database, batches

_BATCH = 500


def seed(config: Config, database: Database, mails: Iterable[Mail], *, sent: bool) -> Iterator[int]:
    """Record what sent or received mail teaches, yielding how many messages of each batch taught anything."""
    for batch in batches((_taught(config, mail.raw, sent) for mail in mails), _BATCH):
        with database.write() as db:
            sightings.record(db, [each for taught in batch for each in taught], again=True)
        yield sum(map(bool, batch))


def seed_from_users(config: Config, database: Database) -> Iterator[int]:
    """Read what is new in the Sent folders beside `junk_folders`, and each inbox once."""
    notes = config.state / "seeded.json"
    read_at: dict[str, float] = {}
    with suppress(FileNotFoundError, msgspec.DecodeError):
        read_at = msgspec.json.decode(notes.read_bytes(), type=dict[str, float])
    before = dict(read_at)
    days = 0 if config.verifiers else None
    config = replace(config, learning=replace(config.learning, ham_from_sent=True, ham_from_inbox_days=days))
    for junk in users.junk_folders(config):
        for folder in users.ham_folders(config, junk) if junk.kind == "junk" else ():
            began, sent, since = time.time(), folder.kind == "sent", read_at.get(ascii(folder.path), 0.0)
            if (sent or not since) and users.changed_at(folder.path) > since:
                oldest = began - (Kind.WROTE_TO if sent else Kind.ADDRESS).lifetime
                yield from seed(
                    config, database, _arrived(users.listing(config, folder), since, oldest), sent=sent
                )
                read_at[ascii(folder.path)] = began - 1  # A file's time may lag behind the clock.
        yield 0
    if read_at != before:
        with disk.replacing(notes) as file:
            file.write(msgspec.json.encode(read_at))


def _arrived(listing: Iterable[str | Skipped], since: float, oldest: float) -> Iterator[Mail]:
    for path in listing:
        with suppress(OSError):
            if (
                isinstance(path, str)
                and (status := os.stat(path)).st_ctime > since
                and status.st_mtime > oldest
            ):
                yield from (each for each in read_file(path) if isinstance(each, Mail))


def _taught(config: Config, raw: bytes, sent: bool) -> list[tuple[Sighting, float]]:
    message = header_of(raw)
    if sent:
        recipients = [each.address for each in addressees(message)]
        found = of_sent(message, mailbox(message.sender), recipients) if message.sender else []
    else:
        owners = {mailbox(message.header(name).strip("<> ")) for name in ("delivered-to", "x-original-to")}
        sender, users_reached = stored_sender(config, message), sorted(owners - {""})
        found = of_received(sender, users_reached) + presumed_routes(sender, users_reached)
    at = min(arrived_at(message) or time.time(), time.time())
    return [(each, at) for each in found]
