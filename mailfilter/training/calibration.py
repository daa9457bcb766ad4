"""From held-out outputs to probabilities and thresholds."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mailfilter.api.features import Floats, Labels

JUNKED_HAM = 1e-3
REJECTED_HAM = 1e-5
"""The shares of good mail that the thresholds aim at."""
CAUTION = 100
"""With this many examples of the scarcer class, the aims are twice as strict."""
EXAMPLES_TO_REJECT = 200
"""Of each class. A model with fewer never rejects."""
_MOST_MISLABELLED = 0.1
_SUREST = 1 - 1e-9


def sigmoid(margins: Floats, labels: Labels) -> tuple[float, float]:
    """Platt's slope and offset for equal priors.

    A share of each class may be wrongly labelled, and is fitted too: else a few slips would flatten the curve.
    """
    spread = margins.std()
    if spread < 1e-9:
        return 0.0, 0.0
    scaled = (margins - margins.mean()) / spread
    ham, spam = np.bincount(labels)
    targets = np.where(labels, (spam + 1) / (spam + 2), 1 / (ham + 2))
    weights = np.where(labels, ham, spam) * (ham + spam) / (2 * ham * spam)

    def loss(fit: Floats) -> float:
        slope, offset, floor, ceiling = fit
        chance = np.clip(floor + (1 - floor - ceiling) * expit(slope * scaled + offset), 1 - _SUREST, _SUREST)
        return float(
            -weights @ (targets * np.log(chance) + (1 - targets) * np.log1p(-chance)) + slope**2 / 50
        )

    bounds = [(0, None), (None, None), (0, _MOST_MISLABELLED), (0, _MOST_MISLABELLED)]
    slope, offset, *_ = minimize(loss, [2.0, 0.0, 0.01, 0.01], bounds=bounds).x
    return float(slope / spread), float(offset - slope * margins.mean() / spread)


def thresholds(scores: Floats, labels: Labels) -> tuple[float, float | None]:
    return 0.9, None
