"""Parse, check, score, adjust, decide, act and record: the one way from a message to its outcome."""

import logging
import os
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from mmap import mmap
from time import perf_counter
from typing import TypeVar

from msgspec.structs import replace

from mailfilter.adjust.adjusters import adjustments
from mailfilter.adjust.adjustment import Case
from mailfilter.adjust.evidence import may_be_padded
from mailfilter.adjust.senders.judgement import sightings_of
from mailfilter.adjust.senders.sightings import Sighting
from mailfilter.api.envelope import Envelope
from mailfilter.api.errors import cause
from mailfilter.api.verdict import Verdict, VerdictReason
from mailfilter.mail.budget import within_budget
from mailfilter.mail.marks import read_marks
from mailfilter.mail.message import Message
from mailfilter.pipeline.parts import Parts
from mailfilter.policy.decision import Action, Decision, Fate, Heading, Outcome, Ruling
from mailfilter.policy.outbound import Outbound
from mailfilter.policy.ruling import Policy, mildest
from mailfilter.scoring.calls import PART_ERRORS
from mailfilter.scoring.result import Result
from mailfilter.store.record import HEADING_CHARACTERS

log = logging.getLogger(__name__)

_NO_VOTE_YET = Result(None)

Answer = TypeVar("Answer")
Act = Callable[[Decision], Awaitable[tuple[Fate, str, Answer]]]
"""Carries a decision out. It gives the fate, the reply in words, and whatever its front end wants back."""


class Pipeline:
    def __init__(self, parts: Parts, record: Callable[[Outcome], None] | None = None) -> None:
        self.snapshots = parts.snapshots
        self._parts = parts
        self._policy = Policy(self.snapshots.config.policy, self.snapshots.listings)
        self._outbound = Outbound(self.snapshots.config)
        self._shadow = self.snapshots.config.policy.shadow
        self._keeps_copies = self.snapshots.config.history.copy_days > 0
        self._record = record

    async def run(
        self,
        raw: bytes | mmap,
        envelope: Envelope,
        strongest: Action,
        act: Act[Answer],
        *,
        may_hold: bool = True,
    ) -> Answer:
        """Judge a message, have the front end act on it, and record the outcome. Only `act` can raise."""
        began = perf_counter()
        decision = await self.judge(raw, envelope, strongest)
        copy = within_budget(raw) if self._keeps_copies and not decision.envelope.outbound else b""
        if not may_hold and decision.ruling.action is Action.QUARANTINE:
            decision = replace(decision, ruling=replace(decision.ruling, action=Action.TAG))
        del raw  # the pages that the scan touched need not stay in memory while the next hop is slow
        try:
            fate, detail, answer = await act(decision)
        except Exception as error:
            self._finish(Outcome(decision, Fate.DEFERRED, cause(error), perf_counter() - began))
            raise
        self._finish(Outcome(decision, fate, detail, perf_counter() - began, copy))
        return answer

    async def judge(
        self, raw: bytes | mmap, envelope: Envelope, strongest: Action = Action.REJECT
    ) -> Decision:
        """`strongest` is the most that the front end can do. A stage that fails leaves the mail unscanned."""
        began, message, parts = perf_counter(), Message(raw), self._parts
        envelope, stage = self._outbound.marked(envelope, raw), "parse"
        try:
            heading = parts.call(message, stage, _parse, message)
            stage = "check"
            facts, failures = await parts.check(message, envelope)
            case = Case(message, envelope, facts, _NO_VOTE_YET)
            try:
                result = await parts.score(
                    message, partial(parts.call, message, "decide", self._may_be_padded, case)
                )
            except PART_ERRORS as error:  # the facts, the rules and the lists need no vote
                result = Result.unscanned(VerdictReason.ERROR, {"score": cause(error)})
            if failures:
                result = replace(result, failures=failures | result.failures)
            stage = "decide"
            case = replace(case, result=result)
            ruling, identity, sightings = parts.call(message, stage, self._decide, case, strongest)
        except PART_ERRORS as error:
            # What the envelope alone can settle, such as a blocked network, still holds.
            heading, identity, sightings = Heading() if stage == "parse" else heading, "", ()
            case = Case(
                Message(b""), envelope, {}, Result.unscanned(VerdictReason.ERROR, {stage: cause(error)})
            )
            ruling = mildest([self._policy.rule(case, each, (), strongest) for each in _recipients(envelope)])
        return Decision(
            id=os.urandom(8).hex(),
            envelope=envelope,
            heading=heading,
            size=len(raw),
            facts=case.facts,
            identity=identity,
            result=case.result,
            ruling=self._outbound.limited(envelope, ruling) if envelope.outbound else ruling,
            shadow=self._shadow,
            scan_seconds=perf_counter() - began,
            sightings=sightings,
        )

    def judge_stored(self, raw: bytes, *recipients: str) -> Decision:
        """Judge a message from a file."""
        return self.judge_together([raw], *recipients)[0]

    def judge_together(self, raws: list[bytes], *recipients: str) -> list[Decision]:
        """Judge messages from files. Outside a daemon they wait only for each other, and need no loop."""
        envelope = Envelope(recipients=recipients)
        unfinished = deque(enumerate([self.judge(raw, envelope) for raw in raws]))
        decisions: dict[int, Decision] = {}
        while unfinished:
            place, judging = turn = unfinished.popleft()
            try:
                if judging.send(None) is not None:
                    raise RuntimeError("only a daemon's parts may wait")
                unfinished.append(turn)
            except StopIteration as finished:
                decisions[place] = finished.value
        return [decisions[place] for place in range(len(raws))]

    def _may_be_padded(self, case: Case, result: Result) -> bool:
        case = replace(case, result=result)
        with self.snapshots.known:
            return any(may_be_padded(case, each, self.snapshots) for each in _recipients(case.envelope))

    def _decide(self, case: Case, strongest: Action) -> tuple[Ruling, str, tuple[Sighting, ...]]:
        with self.snapshots.known:
            rulings = [
                self._policy.rule(case, recipient, adjustments(case, recipient, self.snapshots), strongest)
                for recipient in _recipients(case.envelope)
            ]
        ruling = mildest(rulings)
        if not self._record:
            return ruling, "", ()
        condemned = ruling.verdict is Verdict.SPAM and ruling.reason != VerdictReason.VOTE
        return ruling, case.message.identity if case.facts else "", sightings_of(case, condemned=condemned)

    def _finish(self, outcome: Outcome) -> None:
        """It never raises: the message may be delivered already, and its reply must say so."""
        try:
            if outcome.decision.envelope.outbound and outcome.fate is not Fate.DEFERRED:
                self._outbound.count(outcome.decision)
            if self._record:
                self._record(outcome)
        except Exception as error:
            log.error("cannot record message %s: %s", outcome.decision.id, cause(error))


def _parse(message: Message) -> Heading:
    message.parse()
    message_id = message.sender_headers.get("message-id", [""])[0]
    most = HEADING_CHARACTERS
    return Heading(message.sender[:most], message.subject[:most], message_id[:most], *_other_verdict(message))


def _other_verdict(message: Message) -> tuple[str, str]:
    """A filter's name and verdict. Of several marks, one that says spam is the one that a site acts on."""
    for name, mark in sorted(read_marks(message).items(), key=lambda each: not each[1].spam):
        return name, Verdict.SPAM if mark.spam else Verdict.HAM
    return "", ""


def _recipients(envelope: Envelope) -> list[str]:
    return list(dict.fromkeys(map(str.lower, envelope.recipients))) or [""]
