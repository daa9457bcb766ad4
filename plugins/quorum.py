"""A combiner with an option: spam needs the votes of all the members, or of all but a few."""

import math
from collections.abc import Sequence

from mailfilter import Combiner, hookimpl


def quorum(*, dissenters: int = 0) -> Combiner:
    """The highest probability that all the members reach, but for `dissenters` of them."""
    if dissenters < 0:
        raise ValueError("dissenters cannot be negative")

    def combine(votes: Sequence[float | None]) -> float:
        # None is an abstention. NaN is a failure, and counts as a vote for ham.
        ranked = sorted(0.0 if math.isnan(vote) else vote for vote in votes if vote is not None)
        return ranked[min(dissenters, len(ranked) - 1)]

    return combine


@hookimpl
def mailfilter_combiners():
    return {"quorum": quorum}
