"""Letting each new example take over its facts: from history, or else from a trusted verifier's header."""

import re
import time

from sqlalchemy import Connection

from mailfilter.adjust.senders.sender import Sender
from mailfilter.adjust.senders.sightings import SITE, Kind, Sighting, identities
from mailfilter.api.envelope import Envelope
from mailfilter.config import Config
from mailfilter.mail.budget import SECTION_BYTES
from mailfilter.mail.fields import header_end
from mailfilter.mail.message import Message
from mailfilter.policy.authentication import reported_facts
from mailfilter.store import examples, history, origins
from mailfilter.store.database import Database
from mailfilter.store.record import Record

_OUR_ID = re.compile(r"; id=(\w{1,40})")
_BATCH = 500
_HISTORY_SECONDS = 3.0
"""A message that is labelled the moment it is delivered may take this long to reach history."""


def take_over_facts(config: Config, database: Database) -> bool:
    """Do so for a batch of examples. True if more may be waiting."""
    with database.read() as db:
        missing = origins.missing(db, time.time() - _HISTORY_SECONDS, _BATCH)
        if not missing:
            return False
        raws = examples.read_bodies(db, missing)
        records = history.latest_by_identity(db, missing)
        # One at a time, since hundreds of parsed messages would leave the learner 100 MB larger.
        taken = [_provenance(config, db, each, raws.get(each, b""), records.get(each)) for each in missing]
    with database.write() as db:
        origins.add(db, taken)
    return len(missing) == _BATCH


def _provenance(
    config: Config, db: Connection, identity: str, raw: bytes, latest: Record | None
) -> origins.Provenance:
    message = header_of(raw)
    if record := _named_record(db, message) or latest:
        client = None if record.outbound else record.client
        sender = Sender(message, Envelope(client=client, sender=record.sender), record.facts)
    else:
        sender = stored_sender(config, message)
    route = [Sighting(Kind.ROUTE, SITE, sender.route)] if _was_passed_on(sender) else []
    route += [] if record else presumed_routes(sender, [SITE])
    return origins.Provenance(identity, sender.facts, identities(sender) + route)


def header_of(raw: bytes) -> Message:
    """The message without its body, which says nothing of the sender and is dear to parse."""
    return Message(raw[: header_end(raw, SECTION_BYTES)] + b"\n")


def stored_sender(config: Config, message: Message) -> Sender:
    """The sender of a message that is not in history."""
    facts = reported_facts(message, Envelope(), config.verifiers)
    return Sender(message, Envelope(sender=message.header("return-path").strip("<> ")), facts)


def presumed_routes(sender: Sender, owners: list[str]) -> list[Sighting]:
    """The list or forwarder of stored mail whose SPF nobody checked, going by its `Return-Path`.

    Taking that on trust is safe, since live mail comes by the same route only if it proves the domain.
    """
    host = sender.envelope.sender.lower().partition("@")[2]
    if not host or any(name.startswith("spf:") for name in sender.facts):
        return []
    route = Sender(sender.message, sender.envelope, {"spf:pass": host}).route
    return [Sighting(Kind.ROUTE, owner, route) for owner in owners] if route and route != sender.route else []


def _named_record(db: Connection, message: Message) -> Record | None:
    """The record that our own header names. It is found even if the mail server went on to add a `Date`."""
    named = _OUR_ID.search(message.header("x-mailfilter"))
    record = history.get(db, named[1]) if named else None
    return record if record and record.author == message.sender else None


def _was_passed_on(sender: Sender) -> bool:
    """A bare network counts as a forwarder only if it brought mail for which SPF failed."""
    failed = "spf:fail" in sender.facts or "spf:softfail" in sender.facts
    return bool(sender.route) and (failed or sender.route != sender.network)
