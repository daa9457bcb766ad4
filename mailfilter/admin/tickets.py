"""All that this node knows of one message: its record, whether it is held, and its bytes."""

from contextlib import suppress
from dataclasses import dataclass

from mailfilter.admin import quarantine
from mailfilter.delivery.copies import Copies
from mailfilter.delivery.quarantine import NotHeldError, Quarantine
from mailfilter.mail.message import Message
from mailfilter.store import examples, history
from mailfilter.store.node import Node
from mailfilter.store.record import Record


@dataclass(frozen=True)
class Ticket:
    record: Record
    held_for: tuple[str, ...]
    """The recipients that it can still be released to."""
    mail: Message | None
    """From the quarantine, the copies of delivered mail or the examples, if any of them has it."""


def open_ticket(node: Node, message_id: str) -> Ticket | None:
    with node.database.read() as db:
        record = history.get(db, message_id)
        with suppress(NotHeldError, FileNotFoundError):
            own, mail = quarantine.describe(Quarantine(node.config).find(message_id))
            return Ticket(record or own, own.recipients, mail)
        if not record or record.time < history.horizon(node.config):
            return None
        raw = Copies(node.config).read(record.id, record.time)
        raw = raw or examples.read_bodies(db, [record.identity]).get(record.identity)
    return Ticket(record, (), Message(raw) if raw else None)
