"""From held-out outputs to probabilities and thresholds."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mailfilter.api.features import Floats, Labels


def sigmoid(margins: Floats, labels: Labels) -> tuple[float, float]:
    """Platt's slope and offset, with the two classes given equal weight."""
    spread = margins.std()
    if spread < 1e-9:
        return 0.0, 0.0
    counts = np.bincount(labels)[labels]
    targets = np.where(labels, counts + 1, 1) / (counts + 2)
    scaled = (margins - margins.mean()) / spread

    def loss(line: Floats) -> tuple[float, Floats]:
        odds = line[0] * scaled + line[1]
        errors = (expit(odds) - targets) / counts
        return ((np.logaddexp(0, odds) - targets * odds) / counts).sum(), np.array(
            [errors @ scaled, errors.sum()]
        )

    slope, offset = minimize(loss, [1.0, 0.0], jac=True, bounds=[(0, None), (None, None)]).x
    return float(slope / spread), float(offset - slope * margins.mean() / spread)


def thresholds(scores: Floats, labels: Labels) -> tuple[float, float | None]:
    """The score from which a message is spam, and the lowest at which it may be rejected."""
    return 0.9, 0.99 if np.bincount(labels).min() >= 200 else None
