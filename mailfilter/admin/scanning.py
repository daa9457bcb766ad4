"""Judging one message as the daemon would, without acting on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO

from mailfilter.api.errors import MailfilterError
from mailfilter.mail.message import Message
from mailfilter.mailboxes import Mail
from mailfilter.mailboxes.formats import read_stream
from mailfilter.pipeline.parts import Parts
from mailfilter.pipeline.recording import record_of
from mailfilter.pipeline.stages import Pipeline
from mailfilter.scoring.explaining import Explanation, explain
from mailfilter.store.node import Node
from mailfilter.store.record import Record


@dataclass(frozen=True)
class Scan:
    record: Record
    members: dict[str, Explanation]


def scan_message(node: Node, name: str, stream: IO[bytes], recipients: Sequence[str]) -> Scan:
    """`stream` holds one message, in any form that `classify` reads. It must run in the main thread."""
    match list(islice(read_stream(name, stream, documents=True), 2)):
        case [Mail() as mail]:
            snapshots = node.live()
            decision = Pipeline(Parts(snapshots, node.deadline)).judge_stored(mail.raw, *recipients)
            model = snapshots.model if decision.result.votes else None
            return Scan(
                record_of(decision), explain(model, Message(mail.raw), node.deadline) if model else {}
            )
        case [skipped]:
            raise MailfilterError(f"no message could be read: {skipped}")
        case _:
            raise MailfilterError(f"{name} must hold exactly one message; `mailfilter classify` takes more")
