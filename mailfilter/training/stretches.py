"""Allowing for the good mail that the vote on a stretch of its text would junk."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from mailfilter.adjust.kinds import SOUND
from mailfilter.api.features import Floats
from mailfilter.mail.message import Message
from mailfilter.scoring.calls import Call
from mailfilter.scoring.model import DOUBTFUL, Model
from mailfilter.scoring.result import log_odds_of, shifted
from mailfilter.scoring.stretches import always
from mailfilter.training.calibration import JUNKED_HAM, thresholds
from mailfilter.training.dataset import Dataset
from mailfilter.training.member import Calibrated, splits

MOST_RISE = 0.5
"""The log-odds by which the threshold may rise for the sake of stretches. Any more is asked of them alone,
so that a site whose good mail quotes spam still catches the spam that is not padded."""


def held_out_stretches(
    model: Model, fits: Mapping[str, Calibrated], dataset: Dataset, votes: Floats, call: Call
) -> Iterator[tuple[int, float]]:
    """The row of each good example that left the members in doubt, and the vote on its worst stretch."""
    doubted = (dataset.labels == 0) & (votes > DOUBTFUL)
    for fold, rows in enumerate(splits(dataset) if model.reads_stretches else ()):
        judge = replace(model, members={name: each.folds[fold] for name, each in fits.items()}, tables=[])
        for row in rows[doubted[rows]].tolist():
            if stretch := judge.score(Message(dataset.raws[row]), call, always).stretch:
                yield row, stretch


def allowance(
    dataset: Dataset,
    votes: Floats,
    scores: Floats,
    stretches: Mapping[int, float],
    weights: Mapping[str, float],
) -> tuple[float, float]:
    """The spam threshold for the adjusted `scores`, and the log-odds to take off the vote on a stretch."""
    raised = scores.copy()
    for row, stretch in stretches.items():
        if stretch > votes[row] and dataset.profiles[row].weight(weights) > SOUND:
            raised[row] = shifted(scores[row], log_odds_of(stretch) - log_odds_of(votes[row]))
    plain, needed = (thresholds(each, dataset.labels)[0] for each in (scores, raised))
    threshold = min(max(needed, plain), shifted(plain, MOST_RISE))
    # However high they score, these are not mislabelled spam, as `thresholds` would suppose.
    junked = np.sort(raised[(raised >= threshold) & (scores < threshold)])[::-1]
    too_many = junked[1 + int(JUNKED_HAM * np.sum(dataset.labels == 0)) :]
    return threshold, log_odds_of(too_many.max(initial=threshold)) - log_odds_of(threshold)
