"""Looking through the examples, and mending their labels."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime

import msgspec

from mailfilter.api.errors import MailfilterError
from mailfilter.config import Config
from mailfilter.labels import label_queue
from mailfilter.labels.intake import Intake
from mailfilter.mail.budget import Buffer
from mailfilter.mail.message import Message
from mailfilter.processes.attempts import parse_fault
from mailfilter.store import examples, ledger
from mailfilter.store.lesson import Label, source_of
from mailfilter.store.node import Node
from mailfilter.store.record import local_time


class ListedExample(msgspec.Struct, frozen=True, rename={"sender": "from"}):
    id: str
    label: str
    source: str
    time: datetime
    sender: str
    subject: str
    score: float | None
    """From a fit that did not see the example."""
    set_aside: str | None
    """Why the label does not train the common model, if it does not."""


class SourceCounts(msgspec.Struct, frozen=True, omit_defaults=True):
    source: str
    ham: int
    spam: int
    set_aside: int = 0


def list_examples(
    node: Node,
    *,
    label: str | None = None,
    source: str | None = None,
    doubtful: bool = False,
    set_aside: bool = False,
    limit: int | None = None,
) -> Iterator[ListedExample]:
    """The newest come first, or with `doubtful` those that the model most disagrees with."""
    with node.database.read() as db:
        found = examples.find(
            db, label=label, source=source, doubtful=doubtful, set_aside=set_aside, limit=limit
        )
        for example, raw in examples.with_bodies(db, found):
            message, when = Message(raw), local_time(example.at)
            why = example.standing if example.set_aside else None
            known = example.identity, example.label, example.source, when
            heading = (
                ("", "(it cannot be parsed)") if parse_fault(message) else (message.sender, message.subject)
            )
            yield ListedExample(*known, *heading, example.score, why)


def list_sources(node: Node) -> list[SourceCounts]:
    with node.database.read() as db:
        tally, aside = examples.tally(db), examples.tally(db, set_aside=True)
    return [
        SourceCounts(
            source, tally[source, "ham"], tally[source, "spam"], aside[source, "ham"] + aside[source, "spam"]
        )
        for source in sorted({source for source, _ in tally})
    ]


def stored_message(node: Node, prefix: str) -> tuple[str, bytes]:
    """The identity and the bytes of the one example whose id starts with `prefix`."""
    with node.database.read() as db:
        found = examples.find(db, prefix=prefix.lower(), limit=2)
        if len(found) != 1:
            raise MailfilterError(f"{'more than one' if found else 'no'} example has the id {prefix!r}")
        ((example, raw),) = examples.with_bodies(db, found)
        return example.identity, raw


def label_message(config: Config, raw: Buffer, label: Label, user: str | None = None) -> None:
    """Label any message, for a user or else as the administrator. The daemon records it within a moment."""
    label_queue.submit(config, raw, label, source_of(user) if user else ledger.BY_HAND)


def relabel(node: Node, prefixes: Sequence[str], label: Label) -> None:
    """Give examples the administrator's label, or forget them. If one id is wrong, nothing changes."""
    intake = Intake(node)
    for identity, raw in [stored_message(node, prefix) for prefix in prefixes]:
        message = Message(raw)
        message.identity = identity  # as it was stored, even if another release would compute another
        intake.add(message, label, ledger.BY_HAND, time.time())
    intake.flush()
    node.installer.update()


def withdraw_source(node: Node, source: str) -> int:
    """Take back every label that a source gave, and return how many that was."""
    with node.database.write() as db:
        count = ledger.withdraw(db, source)
        if not count:
            raise MailfilterError(f"no label came from {source!r}; `mailfilter examples sources` lists them")
    node.installer.update()
    return count
