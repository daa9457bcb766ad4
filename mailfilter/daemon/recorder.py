"""The counts, the log line and the history record for each message, once its outcome is final."""

from mailfilter.api.verdict import Verdict
from mailfilter.config import Config
from mailfilter.daemon import log
from mailfilter.delivery.copies import CopyWriter
from mailfilter.metrics import Counter
from mailfilter.metrics.scoring import (
    MEMBER_DISSENT,
    MEMBER_VOTES,
    PART_FAILURES,
    SCORES,
    STAGE_SECONDS,
    VOTES,
)
from mailfilter.metrics.senders import ADJUSTMENTS, OUTBOUND, RULE_MATCHES
from mailfilter.pipeline.recording import HistoryWriter, queue_id_in, record_of
from mailfilter.policy.decision import FRONTENDS, Action, Decision, Fate, Outcome
from mailfilter.policy.rules import RULE
from mailfilter.scoring.result import NEUTRAL, Result
from mailfilter.store.record import Record

LOGGED_RECIPIENTS = 5

MESSAGES = Counter(
    "messages", "Messages judged. A retry counts again.", frontend=FRONTENDS, verdict=Verdict, action=Action
)
OUTCOMES = Counter("outcomes", "What became of the messages judged.", outcome=Fate)
SCAN_SECONDS, ACT_SECONDS = STAGE_SECONDS.labels("scan"), STAGE_SECONDS.labels("act")


class Tally:
    """One member's series."""

    def __init__(self, member: str) -> None:
        self.ham, self.spam, self.abstain, self.failed = (MEMBER_VOTES.labels(member, vote) for vote in VOTES)
        self.dissent = MEMBER_DISSENT.labels(member)


class Recorder:
    def __init__(self, config: Config) -> None:
        self.history = HistoryWriter(config)
        self.copies = CopyWriter(config)
        self._keeps_history = config.history.days > 0
        self._log_all = config.daemon.log_level in ("debug", "info")
        self._tallies = {member: Tally(member) for member in config.ensemble.all_members()}
        self._rules = {RULE + rule.name: RULE_MATCHES.labels(rule.name) for rule in config.policy.rules}

    def record(self, outcome: Outcome) -> None:
        decision = outcome.decision
        MESSAGES.labels(decision.envelope.frontend, decision.verdict, decision.action).inc()
        OUTCOMES.labels(outcome.fate).inc()
        SCAN_SECONDS.observe(decision.scan_seconds)
        ACT_SECONDS.observe(outcome.seconds - decision.scan_seconds)
        if decision.score is not None:
            SCORES.observe(decision.score)
        self._count_votes(decision.result)
        self._count_ruling(decision)
        next_queue_id = queue_id_in(outcome.detail) if outcome.fate is Fate.PASSED else ""
        record = record_of(decision, outcome.fate, outcome.detail, next_queue_id)
        if record.failures or outcome.fate is Fate.DEFERRED:
            _log("warning", record, outcome)
        elif self._log_all:
            _log("info", record, outcome)
        if self._keeps_history or record.sightings:
            self.history.add(record)
        if outcome.copy and outcome.fate is Fate.PASSED:
            self.copies.add(record.id, record.time, outcome.copy)

    def _count_ruling(self, decision: Decision) -> None:
        for adjustment in decision.ruling.adjustments:
            ADJUSTMENTS.labels(adjustment.name).inc()
        if matches := self._rules.get(decision.reason):
            matches.inc()
        if decision.envelope.outbound:
            OUTBOUND.labels(decision.verdict).inc()

    def _count_votes(self, result: Result) -> None:
        score = result.score
        for part in result.failures:
            PART_FAILURES.labels(part).inc()
        for member, vote in result.votes.items():
            # Until it is rebuilt, the live model may have members that the config no longer has.
            tally = self._tallies.get(member) or self._tallies.setdefault(member, Tally(member))
            if vote is None:
                (tally.failed if member in result.failed_members else tally.abstain).inc()
                continue
            (tally.spam if vote > NEUTRAL else tally.ham).inc()
            if score is not None and (vote > NEUTRAL) != (score > NEUTRAL):
                tally.dissent.inc()


def _log(level: str, record: Record, outcome: Outcome) -> None:
    fields: dict[str, object] = {
        "id": record.id,
        "queue_id": record.queue_id or record.next_queue_id,
        "frontend": record.frontend,
        "peer": outcome.decision.envelope.peer,
        "client": record.client,
        "user": record.user,
        "sender": record.sender,
        "recipients": record.recipients[:LOGGED_RECIPIENTS],
        "from": record.author,
        "message_id": record.message_id,
        "bytes": record.size,
        "facts": list(record.facts),
        "verdict": record.verdict,
        "reason": record.reason,
        "score": record.score,
        "votes": record.votes,
        "model": record.model,
        "action": record.action,
        "outcome": record.outcome,
        "detail": record.detail,
        "ms": int(outcome.seconds * 1e6) / 1e3,
    }
    if len(record.recipients) > LOGGED_RECIPIENTS:
        fields["more_recipients"] = len(record.recipients) - LOGGED_RECIPIENTS
    if record.outbound:
        fields["outbound"] = True
    if record.intended:
        fields["intended"] = record.intended
    if record.failures:
        fields["failures"] = record.failures
    log.write(level, "message", fields)
