"""What scoring says about one message."""

from typing import Self

import msgspec

from mailfilter.api.verdict import Verdict

NEUTRAL = 0.5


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
    correction: Verdict | None = None
    """The label that a person gave to a near-copy. It overrules the vote."""
    reason: str = "vote"
    """`vote`, or why the message is unscanned: `no-model`, `no-majority` or `error`."""

    @classmethod
    def unscanned(cls, reason: str) -> Self:
        return cls(None, reason=reason)

    def verdict(self, threshold: float | None = None) -> Verdict:
        """The verdict at a configured threshold, or else at the model's own."""
        if self.correction is not None:
            return self.correction
        if self.score is None:
            return Verdict.UNSCANNED
        if self.score >= (self.threshold if threshold is None else threshold):
            return Verdict.SPAM
        return Verdict.UNSURE if self.score > NEUTRAL else Verdict.HAM

    def may_reject(self, threshold: float) -> bool:
        """Whether the vote itself reaches a configured reject threshold, on a model fit to reject."""
        if self.score is None or self.reject_floor is None or self.correction is Verdict.HAM:
            return False
        return self.score >= max(threshold, self.reject_floor)
