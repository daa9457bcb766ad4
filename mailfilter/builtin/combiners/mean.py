"""The `mean` combiner."""

from collections.abc import Sequence
from statistics import fmean

from mailfilter import Combiner
from mailfilter.builtin.odds import log_odds, probability


def mean() -> Combiner:
    """The mean of the members' log-odds. A member that failed counts as neutral."""

    def combine(votes: Sequence[float | None]) -> float:
        return probability(fmean(log_odds(vote) for vote in votes if vote is not None))

    return combine
