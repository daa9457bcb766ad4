"""The `weighted` combiner."""

import math
from collections.abc import Sequence

import numpy as np

from mailfilter import Floats, Labels
from mailfilter.builtin.odds import log_odds

LEAST_WEIGHT = 0.01


class Weighted:
    """A vote in which each member weighs the log-odds of its validated accuracy.

    The score is the weighted median, so it passes a threshold exactly when more than half the weight does.
    A member that failed keeps its weight and ranks lowest.
    """

    def fit(self, probabilities: Floats, labels: Labels) -> None:
        accuracies = [_balanced_accuracy(votes, labels) for votes in probabilities.T]
        weights = [None if each is None else max(log_odds(each), LEAST_WEIGHT) for each in accuracies]
        # A member that only recalls known mail never votes on held-out mail. It gets an ordinary say.
        usual = float(np.mean([weight for weight in weights if weight] or [1.0]))
        self.weights = [weight or usual for weight in weights]

    def __call__(self, votes: Sequence[float | None]) -> float:
        ballots = [
            (0.0 if math.isnan(vote) else vote, weight)
            for vote, weight in zip(votes, self.weights, strict=True)
            if vote is not None
        ]
        ballots.sort()
        half = math.fsum(weight for _, weight in ballots) / 2
        while math.fsum(weight for _, weight in ballots[:-1]) >= half:
            ballots.pop()
        return ballots[-1][0]


def _balanced_accuracy(votes: Floats, labels: Labels) -> float | None:
    """The mean over the classes that it voted on, smoothed so that few votes earn little weight."""
    rights = [(votes[(labels == label) & ~np.isnan(votes)] > 0.5) == label for label in (0, 1)]
    rates = [(right.sum() + 1) / (len(right) + 2) for right in rights if len(right)]
    return float(np.mean(rates)) if rates else None
