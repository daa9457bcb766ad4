"""Turning labelled messages into lessons, and recording them a batch at a time."""

import logging
from collections.abc import Callable, Iterator

import msgspec
from sqlalchemy import Connection

from mailfilter.adjust.corrections import deciding
from mailfilter.api.verdict import Verdict
from mailfilter.labels import label_queue
from mailfilter.mail.mailings import blamed_for, is_bulk, list_name
from mailfilter.mail.message import Message
from mailfilter.mail.similarity import Sketch
from mailfilter.metrics.learning import CORRECTED, LABELS
from mailfilter.processes.attempts import parse_fault
from mailfilter.store import ledger
from mailfilter.store.lesson import Label, Lesson, Move, user_of
from mailfilter.store.node import Node
from mailfilter.store.recognition import Recognition

_BATCH = 400
_BATCH_BYTES = 3 << 20

log = logging.getLogger(__name__)


class Intake:
    def __init__(self, node: Node) -> None:
        self.news = 0
        """How many lessons have changed something."""
        self.as_stored = Recognition(node.database).as_stored
        self._node = node
        self._live = node.live()
        self._lessons: list[Lesson] = []
        self._mistaken: set[str] = set()
        self._bytes = 0

    @property
    def full(self) -> bool:
        return len(self._lessons) >= _BATCH or self._bytes >= _BATCH_BYTES

    def add(self, message: Message, label: Label, source: str, at: float, *, repeat: bool = False) -> None:
        message = self.as_stored(message)
        raw = b"" if label == "forget" else message.scanned
        if _unparsable(message, source):
            self._queue(Lesson(message.identity, raw, label, source, at, repeat))
            return
        correction = None
        if label != "forget" and self._contradicts(message, Verdict(label), source):
            correction = msgspec.msgpack.encode(Sketch.of(message))
        if correction or {label, our_verdict(message)} == {"ham", "spam"}:
            self._mistaken.add(message.identity)
        move = Move(blamed_for(message), list_name(message), is_bulk(message)) if user_of(source) else None
        self._queue(
            Lesson(message.identity, raw, label, source, at, repeat, correction, message.sender, move=move)
        )

    def add_presumed_ham(self, message: Message, source: str, at: float) -> None:
        """Mail that a user merely sent or kept. It corrects nothing, and yields to what they said."""
        message = self.as_stored(message)
        if not _unparsable(message, source):
            self._queue(
                Lesson(message.identity, message.scanned, "ham", source, at, True, sender=message.sender)
            )

    def flush(self, also: Callable[[Connection], None] | None = None) -> None:
        """Record what was added, in one transaction with `also`."""
        with self._node.database.write() as db:
            news = ledger.record(db, self._lessons)
            if also:
                also(db)
        for lesson in news:
            LABELS.labels(lesson.label).inc()
            if lesson.identity in self._mistaken:
                CORRECTED.labels(lesson.label).inc()
        self.news += len(news)
        self._lessons, self._mistaken, self._bytes = [], set(), 0

    def drain_queue(self) -> Iterator[None]:
        """Record the waiting submissions, yielding after each batch. Others may be doing the same."""
        paths = label_queue.waiting(self._node.config)
        taken = []
        for path in paths:
            if handed := label_queue.read(path):
                self.add(Message(handed.raw), handed.label, handed.source, handed.at)
                taken.append(path)
            if self.full or path is paths[-1]:
                self.flush()
                self._node.installer.update()
                while taken:
                    taken.pop().unlink(missing_ok=True)
                yield

    def _queue(self, lesson: Lesson) -> None:
        self._lessons.append(lesson)
        self._bytes += len(lesson.raw)

    def _contradicts(self, message: Message, label: Verdict, source: str) -> bool:
        if self._live.model is None:
            return False
        result = self._live.model.score(message, self._node.deadline)
        if result.score is None:
            return False
        config, matches = self._node.config, self._live.corrections.matches(message)
        standing = deciding(matches, user_of(source) or "", config.learning.agreeing_users)
        return result.verdict(config.policy.spam) is not label or bool(
            standing and standing.label is not label
        )


def _unparsable(message: Message, source: str) -> bool:
    """Such a message keeps its label, for a release that can parse it. Until then it teaches nothing."""
    if fault := parse_fault(message):
        log.warning("message %s from %s cannot be parsed: %s", message.identity[:12], source, fault)
    return bool(fault)


def our_verdict(message: Message) -> str:
    """The verdict that this filter wrote on a delivered message, if any."""
    return message.header("x-mailfilter").partition(";")[0].strip().lower()
