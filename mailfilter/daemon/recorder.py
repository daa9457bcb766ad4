"""The log line and the counts for each message, once its outcome is final."""

from mailfilter.api.verdict import Verdict
from mailfilter.config import Config
from mailfilter.daemon import log
from mailfilter.metrics import Counter
from mailfilter.metrics.scoring import (
    MEMBER_DISSENT,
    MEMBER_VOTES,
    PART_FAILURES,
    SCORES,
    STAGE_SECONDS,
    VOTES,
)
from mailfilter.policy.decision import FRONTENDS, Action, Fate, Outcome
from mailfilter.scoring.result import NEUTRAL, Result

LOGGED_RECIPIENTS = 5
LOGGED_CHARACTERS = 254  # the longest valid address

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
        self._log_all = config.daemon.log_level in ("debug", "info")
        self._tallies = {member: Tally(member) for member in config.ensemble.all_members()}

    def record(self, outcome: Outcome) -> None:
        decision = outcome.decision
        MESSAGES.labels(decision.envelope.frontend, decision.verdict, decision.action).inc()
        OUTCOMES.labels(outcome.fate).inc()
        SCAN_SECONDS.observe(decision.scan_seconds)
        ACT_SECONDS.observe(outcome.seconds - decision.scan_seconds)
        self._count_votes(decision.result)
        if decision.result.failures or outcome.fate is Fate.DEFERRED:
            _log("warning", outcome)
        elif self._log_all:
            _log("info", outcome)

    def _count_votes(self, result: Result) -> None:
        score = result.score
        if score is not None:
            SCORES.observe(score)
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


def _log(level: str, outcome: Outcome) -> None:
    decision = outcome.decision
    envelope, result = decision.envelope, decision.result
    fields: dict[str, object] = {
        "id": decision.id,
        "frontend": envelope.frontend,
        "peer": envelope.peer,
        "client": envelope.client,
        "sender": envelope.sender[:LOGGED_CHARACTERS],
        "recipients": [to[:LOGGED_CHARACTERS] for to in envelope.recipients[:LOGGED_RECIPIENTS]],
        "message_id": decision.heading.message_id,
        "queue_id": envelope.queue_id,
        "from": decision.heading.author,
        "user": envelope.user,
        "facts": list(decision.facts),
        "bytes": decision.size,
        "verdict": decision.verdict,
        "reason": decision.reason,
        "score": decision.score,
        "votes": result.votes,
        "model": result.model,
        "action": decision.action,
        "outcome": outcome.fate,
        "detail": outcome.detail[:LOGGED_CHARACTERS],
        "ms": int(outcome.seconds * 1e6) / 1e3,
    }
    if len(envelope.recipients) > LOGGED_RECIPIENTS:
        fields["more_recipients"] = len(envelope.recipients) - LOGGED_RECIPIENTS
    if decision.shadow:
        fields["intended"] = decision.ruling.action
    if result.failures:
        fields["failures"] = {part: why[:LOGGED_CHARACTERS] for part, why in result.failures.items()}
    log.write(level, "message", fields)
