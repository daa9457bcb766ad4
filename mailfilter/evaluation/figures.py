"""How good a set of judgements is, with 95 % confidence intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mailfilter.api.features import Floats

Flags = NDArray[np.bool_]

RESAMPLES = 400
Z = 1.959964
MISSED_AT = {"missed_at_0.1%_fp": 0.001, "missed_at_1%_fp": 0.01}


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Contingency:
    """Spam is the positive class."""

    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def of(cls, labels: Flags, calls: Flags) -> Self:
        tn, fp, fn, tp = np.bincount(2 * labels + calls, minlength=4).tolist()
        return cls(tp, fp, fn, tn)

    def shares(self) -> dict[str, tuple[int, int]]:
        """The figures that are a count out of a total."""
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        return {
            "accuracy": (tp + tn, tp + fp + fn + tn),
            "error": (fp + fn, tp + fp + fn + tn),
            "precision": (tp, tp + fp),
            "recall": (tp, tp + fn),
            "false_positive_rate": (fp, fp + tn),
        }

    def summaries(self) -> dict[str, float]:
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        margins = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
        return {
            "f1": 2 * tp / (2 * tp + fp + fn) if tp else 0.0,
            "matthews": (tp * tn - fp * fn) / math.sqrt(margins) if margins else 0.0,
        }


@dataclass(frozen=True)
class Figures:
    contingency: Contingency
    estimates: dict[str, Estimate]
    """A figure that is undefined, such as the precision of no calls, is left out."""


def measure(labels: Flags, calls: Flags, scores: Floats | None = None) -> Figures:
    """`calls` says which messages were taken for spam. The ranking figures need `scores`."""

    def derived(rows: Any) -> dict[str, float]:
        if labels.all() or not labels.any():
            return {}
        ranked = {} if scores is None else ranking(labels[rows], scores[rows])
        return Contingency.of(labels[rows], calls[rows]).summaries() | ranked

    table = Contingency.of(labels, calls)
    estimates = {name: wilson(*share) for name, share in table.shares().items() if share[1]}
    random = np.random.default_rng(0)
    classes = np.flatnonzero(labels), np.flatnonzero(~labels)
    resamples = [
        derived(np.concatenate([random.choice(rows, len(rows)) for rows in classes]))
        for _ in range(RESAMPLES)
    ]
    for name, value in derived(slice(None)).items():
        low, high = np.percentile([each[name] for each in resamples], (2.5, 97.5)).tolist()
        if name in MISSED_AT:  # a resample cannot show a miss that the sample lacks
            high = max(high, wilson(value * len(classes[0]), len(classes[0])).high)
        estimates[name] = Estimate(value, min(low, value), max(high, value))
    return Figures(table, estimates)


def wilson(count: float, total: int) -> Estimate:
    share = count / total
    centre = (count + Z * Z / 2) / (total + Z * Z)
    spread = Z * math.sqrt(count * (1 - share) + Z * Z / 4) / (total + Z * Z)
    return Estimate(share, max(min(centre - spread, share), 0), min(max(centre + spread, share), 1))


def ranking(labels: Flags, scores: Floats) -> dict[str, float]:
    """1-AUC, and the spam missed by the loosest threshold that junks no more than a given share of ham."""
    ham, spam = np.sort(scores[~labels]), np.sort(scores[labels])
    if not len(ham) or not len(spam):
        return {}
    beaten = (ham.searchsorted(spam, "left") + ham.searchsorted(spam, "right")).sum() / 2
    missed = {
        name: float(np.mean(spam <= ham[-1 - int(rate * len(ham))])) for name, rate in MISSED_AT.items()
    }
    return {"auc_error": float(1 - beaten / len(ham) / len(spam))} | missed


def overlap(sets: Sequence[Flags]) -> list[list[float]]:
    """For each pair, what both have as a share of what either has; 0 where neither has anything."""
    return [[int(np.sum(one & other)) / max(int(np.sum(one | other)), 1) for other in sets] for one in sets]
