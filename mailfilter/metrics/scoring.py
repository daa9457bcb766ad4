"""Scores, votes and the parts behind them. The workers count all of these."""

from mailfilter.metrics import SECONDS, Counter, Histogram

SCORE_BUCKETS = (0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 1)
VOTES = ("ham", "spam", "abstain", "failed")

SCORES = Histogram("score", "Scores of the messages that got one.", SCORE_BUCKETS).labels()
STAGE_SECONDS = Histogram(
    "stage_seconds",
    "Time per message from its last byte to the reply: scanning it, then acting on the verdict.",
    SECONDS,
    stage=("scan", "act"),
)
PART_SECONDS = Histogram("part_seconds", "Time per message in each plugin part.", SECONDS, part=())
PART_FAILURES = Counter(
    "part_failures", "Messages on which a part raised, hung, returned nonsense or was skipped.", part=()
)
MEMBER_VOTES = Counter("member_votes", "Each member's votes, cut at 0.5.", member=(), vote=VOTES)
MEMBER_DISSENT = Counter("member_dissent", "Votes on the other side of 0.5 from the score.", member=())
