"""The majority vote."""

from collections.abc import Sequence


class Majority:
    """The highest probability that a majority of the members reach: the median."""

    def __call__(self, votes: Sequence[float | None]) -> float:
        # A failed member (NaN) ranks lowest.
        ranked = sorted([vote if vote >= 0 else 0.0 for vote in votes if vote is not None], reverse=True)
        return ranked[len(ranked) // 2]
