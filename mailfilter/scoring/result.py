"""What the vote says about one message."""

from math import exp, log
from typing import Self

import msgspec

from mailfilter.api.verdict import Verdict, VerdictReason

NEUTRAL = 0.5
_SUREST = 1e-12


class Result(msgspec.Struct, frozen=True, gc=False):
    score: float | None
    """None when the message is unscanned."""
    votes: dict[str, float | None] = {}
    """Each member's probability of spam; None if it abstained or failed."""
    model: str | None = None
    threshold: float = 1.0
    """The score from which this model's evidence supports the verdict `spam`."""
    reject_floor: float | None = None
    """The lowest score at which this model may be trusted to reject; None for never."""
    failures: dict[str, str] = {}
    """The cause, for each part that failed on this message."""
    failed_members: tuple[str, ...] = ()
    reason: VerdictReason = VerdictReason.VOTE
    """If the message is unscanned, this says why."""
    stretch: float | None = None
    """The highest vote on the header with one stretch of the text, if that could change the verdict."""

    @classmethod
    def unscanned(cls, reason: VerdictReason, failures: dict[str, str] | None = None) -> Self:
        return cls(None, failures=failures or {}, reason=reason)

    def verdict(self, threshold: float | None = None) -> Verdict:
        """The vote's own verdict at a configured threshold, or else at the model's."""
        return verdict_at(self.score, self.threshold if threshold is None else threshold)

    def may_reject(self, threshold: float) -> bool:
        """Whether the vote itself reaches a configured reject threshold, on a model fit to reject."""
        if self.score is None or self.reject_floor is None:
            return False
        return self.score >= max(threshold, self.reject_floor)


def verdict_at(score: float | None, threshold: float) -> Verdict:
    if score is None:
        return Verdict.UNSCANNED
    if score >= threshold:
        return Verdict.SPAM
    return Verdict.UNSURE if score > NEUTRAL else Verdict.HAM


def shifted(score: float, log_odds: float) -> float:
    """The score once `log_odds` are added to its own."""
    return 1 / (1 + exp(min(-log_odds_of(score) - log_odds, 700)))


def log_odds_of(score: float) -> float:
    return log(max(score, _SUREST) / max(1 - score, _SUREST))
