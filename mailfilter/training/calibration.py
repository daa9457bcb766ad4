"""From held-out outputs to probabilities and thresholds. benchmarks/accuracy.md gives the reasoning."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtr, stdtr

from mailfilter.api.features import Floats, Labels

JUNKED_HAM = 1e-3
"""The share of held-out good mail that may reach the spam threshold."""
REJECTED_HAM = JUNKED_HAM / 100
CAUTION = 15
"""With this many examples of the scarcer class, the shares are halved. With 50 it hardly matters."""
LOPSIDED = 5
"""With more ham to each spam than this, the shares shrink in proportion."""
EXAMPLES_TO_REJECT = 200
"""Of each class. A model with fewer never rejects."""

_MOST_MISLABELLED = 0.1
_STRONGEST_PRIOR = 10
_DOUBT = 1e-12
_CUTS = np.linspace(1, 20, 381)
"""The log-odds at which a threshold can lie."""


def sigmoid(margins: Floats, labels: Labels) -> tuple[float, float]:
    """Platt's slope and offset. The shares of wrong labels are fitted too, or they would flatten it."""
    spread = margins.std()
    if spread < 1e-9:
        return 0.0, 0.0
    scaled = (margins - margins.mean()) / spread
    # Each class counts as much as the scarcer one. Much ham says nothing of how far spam can stray.
    counts = np.bincount(labels)
    targets = (labels * counts.min() + 1) / (counts.min() + 2)
    weights = counts.min() / counts[labels]

    def loss(fit: Floats) -> float:
        slope, offset, floor, ceiling = fit
        chance = np.clip(floor + (1 - floor - ceiling) * expit(slope * scaled + offset), _DOUBT, 1 - _DOUBT)
        return float(
            -weights @ (targets * np.log(chance) + (1 - targets) * np.log1p(-chance)) + slope**2 / 100
        )

    bounds = [(0, None), (None, None), (0, _MOST_MISLABELLED), (0, _MOST_MISLABELLED)]
    slope, offset, *_ = minimize(loss, [2.0, 0.0, 0.01, 0.01], bounds=bounds).x
    return float(slope / spread), float(offset - slope * margins.mean() / spread + _prior(labels))


def _prior(labels: Labels) -> float:
    """The log-odds of spam before a message is read. A surplus of ham counts; one of spam does not."""
    ham, spam = np.bincount(labels)
    return -float(np.log(np.clip(ham / spam, 1, _STRONGEST_PRIOR)))


def thresholds(scores: Floats, labels: Labels) -> tuple[float, float | None]:
    """The score from which a message is spam, and the lowest at which it may be rejected."""
    odds = logit(np.clip(scores, _DOUBT, 1 - _DOUBT))
    ham, spam = np.sort(odds[labels == 0]), np.sort(odds[labels == 1])
    scarcer = min(len(ham), len(spam))
    caution, surplus = 1 + (CAUTION / scarcer) ** 2, max(len(ham) / len(spam) / LOPSIDED, 1)
    implied, distances = _implied(spam, _prior(labels)) * surplus, _distances(ham)
    # Few examples never give high odds, however cleanly they separate. Then the gap itself is the evidence:
    # from half way to the typical spam, it is enough that ham with very heavy tails would not get there.
    implied = np.where(np.median(spam) / 2 < _CUTS, np.minimum(implied, stdtr(3, -distances)), implied)
    junked = caution * np.max([implied, _observed(ham, spam) * surplus, ndtr(-distances) * surplus], axis=0)

    def lowest(share: float) -> float:
        return float(expit(_CUTS[junked > share].max(initial=_CUTS[0])))

    return lowest(JUNKED_HAM), max(lowest(REJECTED_HAM), 0.99) if scarcer >= EXAMPLES_TO_REJECT else None


def _implied(spam: Floats, prior: float) -> Floats:
    """The share of ham past each cut, going by the spam there: calibration gives the ratio of the two.

    This sees much further into the tail than a few ham examples can.
    """
    beyond = np.append(np.cumsum(np.exp(prior - spam)[::-1])[::-1], 0)
    share: Floats = beyond[spam.searchsorted(_CUTS)] / len(spam)
    return share


def _observed(ham: Floats, spam: Floats) -> Floats:
    """The share of ham past each cut, less what is explained by spam that was labelled ham."""
    mislabelled = min(2 * np.mean(ham > np.median(spam)), _MOST_MISLABELLED)
    ham_past, spam_past = (1 - odds.searchsorted(_CUTS) / len(odds) for odds in (ham, spam))
    noise = 2 * np.sqrt(mislabelled * spam_past / len(ham))
    share: Floats = ham_past - mislabelled * spam_past - noise - 1 / len(ham)
    return share


def _distances(ham: Floats) -> Floats:
    """How many standard deviations each cut lies above the typical ham."""
    low, middle, high = np.percentile(ham, [16, 50, 84])
    distances: Floats = (_CUTS - middle) / ((high - low) / 2 * (1 + 2 / len(ham)) + _DOUBT)
    return distances
