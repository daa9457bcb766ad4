"""Turning labelled messages into lessons, and recording them a batch at a time."""

import logging
from collections.abc import Callable, Iterator

import msgspec
from sqlalchemy import Connection

from mailfilter.adjust.adjustment import Case
from mailfilter.adjust.corrections import deciding
from mailfilter.adjust.personal import takes_several_moves
from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts, is_authenticated
from mailfilter.api.verdict import Verdict
from mailfilter.labels import label_queue
from mailfilter.mail.mailings import blamed_for, is_bulk, list_name
from mailfilter.mail.marks import our_verdict
from mailfilter.mail.message import Message
from mailfilter.mail.similarity import Sketch
from mailfilter.metrics.learning import CORRECTED, LABELS
from mailfilter.policy.authentication import reported_facts
from mailfilter.processes.attempts import parse_fault
from mailfilter.scoring.result import Result
from mailfilter.store import history, ledger
from mailfilter.store.lesson import Label, Lesson, Move, user_of
from mailfilter.store.node import Node
from mailfilter.store.recognition import Recognition

_PITCH_WORDS = 40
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
        if label == "forget" or self._unparsable(message, source):
            raw = b"" if label == "forget" else message.scanned
            self._queue(Lesson(message.identity, raw, label, source, at, repeat))
            return
        user, model = user_of(source), self._live.model
        result = model.score(message, self._node.deadline) if model else None
        vote = result.verdict(self._node.config.policy.spam) if result else Verdict.UNSCANNED
        misjudged = vote not in (Verdict(label), Verdict.UNSCANNED)
        facts = self._facts(message) if user or misjudged else {}
        correction = None
        if misjudged or self._overrules_a_correction(message, facts, label, user):
            self._mistaken.add(message.identity)
            sketch = Sketch.of(message)
            tidying = (
                user and label == "spam" and result and self._may_be_routine(message, facts, result, sketch)
            )
            correction = None if tidying else msgspec.msgpack.encode(sketch)
        elif {label, our_verdict(message)} == {"ham", "spam"}:
            self._mistaken.add(message.identity)
        about = message.sender, _is_forged(message, facts), move_of(message) if user else None
        self._queue(Lesson(message.identity, message.scanned, label, source, at, repeat, correction, *about))

    def add_presumed_ham(self, message: Message, source: str, at: float) -> None:
        """Mail that a user merely sent or kept. It corrects nothing, and yields to what they said."""
        message = self.as_stored(message)
        if not self._unparsable(message, source):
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

    def _unparsable(self, message: Message, source: str) -> bool:
        """Such a message keeps its label, for a release that can parse it. Until then it teaches nothing."""
        if fault := parse_fault(message):
            log.warning("message %s from %s cannot be parsed: %s", message.identity[:12], source, fault)
        elif self._node.parsed is not None:
            self._node.parsed.add(message.identity)
        return bool(fault)

    def _facts(self, message: Message) -> Facts:
        """What the checks found when the message arrived, or else what a trusted verifier wrote on it."""
        with self._node.database.read() as db:
            record = history.latest_by_identity(db, [message.identity]).get(message.identity)
        return record.facts if record else reported_facts(message, Envelope(), self._node.config.verifiers)

    def _overrules_a_correction(self, message: Message, facts: Facts, label: Label, user: str | None) -> bool:
        matches = self._live.corrections.matches(message, facts)
        standing = deciding(matches, user or "", self._node.config.learning.agreeing_users)
        return standing is not None and standing.label != label

    def _may_be_routine(self, message: Message, facts: Facts, result: Result, sketch: Sketch) -> bool:
        """Whether it could be a code or an alert, whose next copy is wanted. A stranger's pitch could not."""
        known = self._live.corrections.known_for_ham(message) or is_authenticated(message.sender, facts)
        pitch = not known and bool(message.links) and sketch.length >= _PITCH_WORDS
        return not pitch and takes_several_moves(Case(message, Envelope(), facts, result), "", self._live)


def _is_forged(message: Message, facts: Facts) -> bool:
    results = {name.partition(":")[2] for name in facts if name.startswith(("spf:", "dkim:", "dmarc:"))}
    return bool(results) and "temperror" not in results and not is_authenticated(message.sender, facts)


def move_of(message: Message) -> Move:
    return Move(blamed_for(message), list_name(message), is_bulk(message))
