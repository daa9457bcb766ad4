"""A decision as history keeps it, and a worker's way of handing records on without waiting."""

import asyncio
import logging
import re
import time

from mailfilter.api.errors import cause
from mailfilter.config import Config
from mailfilter.config.serving import MEGABYTE
from mailfilter.metrics.mail import HISTORY_DROPPED
from mailfilter.policy.decision import Decision, Fate
from mailfilter.processes import troubles
from mailfilter.store import history_queue
from mailfilter.store.record import Record

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.1
MOST_IN_MEMORY = 20_000
MOST_QUEUED_BYTES = 256 * MEGABYTE
MEASURE_SECONDS = 10.0
TROUBLE_SECONDS = 300.0
LONGEST_TEXT = 254
"""The longest valid address."""
QUEUED_AS = re.compile(r"queued as (\w+)|\bid=([\w-]+)")
"""How Postfix and Exim name a message that they have taken."""


def record_of(decision: Decision, outcome: str = "", detail: str = "", next_queue_id: str = "") -> Record:
    envelope, heading, result, ruling = decision.envelope, decision.heading, decision.result, decision.ruling
    return Record(
        id=decision.id,
        time=time.time(),
        verdict=ruling.verdict,
        action=decision.action,
        reason=ruling.reason,
        outcome=outcome,
        detail=detail[:LONGEST_TEXT],
        frontend=envelope.frontend,
        queue_id=envelope.queue_id,
        next_queue_id=next_queue_id,
        client=envelope.client,
        client_name=envelope.client_name,
        helo=envelope.helo,
        user=envelope.user,
        outbound=envelope.outbound,
        sender=envelope.sender[:LONGEST_TEXT],
        recipients=tuple([each[:LONGEST_TEXT] for each in envelope.recipients]),
        author=heading.author,
        subject=heading.subject,
        message_id=heading.message_id,
        other_filter=heading.other_filter,
        other_verdict=heading.other_verdict,
        size=decision.size,
        score=ruling.score,
        vote=result.score,
        threshold=ruling.threshold,
        votes=result.votes,
        model=result.model,
        facts=dict(decision.facts),
        identity=decision.identity,
        adjustments=ruling.adjustments,
        entry=ruling.entry,
        failures={part: why[:LONGEST_TEXT] for part, why in result.failures.items()},
        intended=ruling.action if decision.shadow else "",
        sightings=decision.sightings if outcome in (Fate.PASSED, Fate.HELD) else (),
    )


def queue_id_in(reply: str) -> str:
    """The id that the next hop gave a message, if its reply says."""
    found = QUEUED_AS.search(reply)
    return (found[1] or found[2])[:LONGEST_TEXT] if found else ""


class HistoryWriter:
    """Has a thread put each batch of records in the queue. What does not fit is dropped and counted."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._records: list[Record] = []
        self._task: asyncio.Task[None] | None = None
        self._queued_bytes, self._measure_at = 0, 0.0

    def add(self, record: Record) -> None:
        if len(self._records) >= MOST_IN_MEMORY:
            return self._drop(1, "the disk is too slow")
        self._records.append(record)
        self._task = self._task or asyncio.create_task(self._write_batches())
        return None

    async def flush(self) -> None:
        if self._task:
            await self._task

    async def _write_batches(self) -> None:
        while self._records:
            await asyncio.sleep(BATCH_SECONDS)
            records, self._records = self._records, []
            try:
                if not await asyncio.to_thread(self._put, records):
                    self._drop(len(records), "the store has not taken the earlier ones")
            except Exception as error:
                self._drop(len(records), cause(error))
        self._task = None

    def _put(self, records: list[Record]) -> bool:
        """False if the queue is full."""
        if time.monotonic() >= self._measure_at:
            self._queued_bytes = history_queue.waiting_bytes(self._config)
            self._measure_at = time.monotonic() + MEASURE_SECONDS
        if self._queued_bytes >= MOST_QUEUED_BYTES:
            return False
        history_queue.put(self._config, records)
        return True

    def _drop(self, count: int, why: str) -> None:
        HISTORY_DROPPED.inc(count)
        troubles.report("history", f"history records are being dropped: {why}", seconds=TROUBLE_SECONDS)
