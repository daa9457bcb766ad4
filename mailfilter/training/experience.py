"""Setting the built-in weights against a site's own examples, which outgrow them."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mailfilter.adjust.kinds import SOUND, MailKind
from mailfilter.api.features import Floats, Labels
from mailfilter.scoring.experience import Experience
from mailfilter.scoring.result import log_odds_of
from mailfilter.training.dataset import Dataset

TRUST = 0.65, 1.4
"""The factor on the weights where none of the good examples is SOUND by them, and where all are."""
SLOPE_SPREAD = 0.3
OFFSET_SPREAD = 2.0
FIRST_BARS: dict[str, float] = {MailKind.LETTERS: 1.5, MailKind.NEWSLETTERS: 0.5, MailKind.NOTICES: 0.0}
"""A kind's bar before any good example. A sound letter has no traits that speak for it."""
SENDERS_PER_STEP = 8
"""Good mail from this many senders lowers its kind's bar by one, so the vote takes over by degrees."""
TAUGHT = 20
"""With good mail of a kind from this many senders, `status` stops asking for more."""
MAIN_SHARE = 1 / 3
"""A kind that makes up this share of the good examples is what the vote knows best, and has no bar."""
SPARED_SPAM = 0.15
"""The most of the site's own spam that may lie below a bar."""


def fit_experience(
    dataset: Dataset, votes: Floats, weights: Mapping[str, float]
) -> tuple[Experience, Floats]:
    """The experience, and the held-out `votes` once it has adjusted them."""
    spam = dataset.labels == 1
    sums = np.array([profile.weight(weights) for profile in dataset.profiles])
    kinds = np.array([profile.kind for profile in dataset.profiles])
    trust = _trust(sums, dataset.labels)
    odds = np.array([log_odds_of(vote) for vote in votes]) + trust * sums
    offsets = dict.fromkeys(map(str, MailKind), _offset(odds, dataset.labels))
    bars, untaught, spammers = {}, [], set()
    for kind in map(str, MailKind):
        senders = dataset.exemplars[(kinds == kind) & ~spam & (dataset.exemplars != 0)]
        if len(senders) >= MAIN_SHARE * np.sum(~spam):
            continue
        known, own_spam = len(set(senders)), (kinds == kind) & spam
        spared = np.sort(sums[own_spam])[int(SPARED_SPAM * spam.sum()) :]
        bars[kind] = float(spared.min(initial=FIRST_BARS[kind] - known / SENDERS_PER_STEP))
        spammers.update(dataset.senders[own_spam & (sums < bars[kind])].tolist())
        if known < TAUGHT:
            untaught.append(kind)
        if known < TAUGHT or kind == MailKind.LETTERS:
            # The offset holds the lack of traits against a message. Good letters have few, and so may
            # the good mail of a kind that the site has hardly seen.
            offsets[kind] = min(offsets[kind], 0.0)
    experience = Experience(dict(weights), trust, offsets, bars, sorted(spammers), untaught)
    return experience, expit(odds + [offsets[kind] for kind in kinds])


def _loss(odds: Floats, labels: Labels) -> float:
    return float(np.sum(np.logaddexp(0, odds) - labels * odds))


def _trust(sums: Floats, labels: Labels) -> float:
    """It is at most the slope of the labels on the weights alone, which is 0 where they mislead."""
    least, most = TRUST

    def loss(fit: Floats) -> float:
        return _loss(fit[0] * sums + fit[1], labels) + float((fit[0] - most) / SLOPE_SPREAD) ** 2 / 2

    limit = least + (most - least) * np.mean(sums[labels == 0] < SOUND)
    return float(minimize(loss, [limit, 0.0], bounds=[(0, limit), (None, None)]).x[0])


def _offset(odds: Floats, labels: Labels) -> float:
    def loss(fit: Floats) -> float:
        return _loss(odds + fit[0], labels) + float(fit[0] / OFFSET_SPREAD) ** 2 / 2

    return float(round(minimize(loss, [0.0]).x[0] * 2) / 2)  # The examples support no finer figure.
