"""Keeping out of a training the examples that would end it."""

import logging
from itertools import islice

from sqlalchemy import Connection

from mailfilter.api.progress import Progress
from mailfilter.mail.message import Message
from mailfilter.processes.attempts import parse_fault
from mailfilter.processes.killers import killers_of
from mailfilter.processes.vitals import HEAD_BYTES
from mailfilter.store import examples, models
from mailfilter.store.examples import Example
from mailfilter.store.models import TrainingOutcome
from mailfilter.store.node import Node

LARGE_STORE = 5000
"""With more examples than this, parsing them all twice would add noticeably to a training."""
NAMED = 20
"""How many of the examples that are left out get a line in the log."""

log = logging.getLogger(__name__)


def harmless(
    node: Node, db: Connection, chosen: list[Example], digest: str, progress: Progress
) -> list[Example]:
    """Without those that cannot be parsed, and those on which a part has taken a process down."""
    killers, live = killers_of(node.config.state), models.live(db)
    all_was_well = (
        live and live.digest == digest and models.read_site(db).outcome == TrainingOutcome.PUBLISHED
    )
    # An example that has a score was in a training, so the same code will parse it again.
    only_new = len(chosen) > LARGE_STORE and all_was_well and not killers
    doubted = [each for each in chosen if each.score is None] if only_new else chosen
    left_out, parsed = {}, node.parsed or ()
    for done, (example, raw) in enumerate(examples.with_bodies(db, doubted), 1):
        if killers.parts(raw[:HEAD_BYTES]):
            left_out[example.identity] = f"it is on the list in {killers.path}"
        elif example.identity not in parsed and (fault := parse_fault(Message(raw))):
            left_out[example.identity] = f"it cannot be parsed: {fault}"
        progress("Checking examples", done, len(doubted))
    for identity, why in islice(left_out.items(), NAMED):
        log.warning("example %s is left out of training: %s", identity[:12], why)
    if len(left_out) > NAMED:
        log.warning("%d more examples are left out of training", len(left_out) - NAMED)
    return [each for each in chosen if each.identity not in left_out]
