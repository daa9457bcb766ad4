"""Selectors that compare a feature's rate in spam with its rate in ham."""

import numpy as np

from mailfilter import Counts, Floats, Selector

LEAST = 0.0005


def odds_ratio() -> Selector:
    """The size of the log odds ratio; an empty cell counts as 1."""

    def score(counts: Counts) -> Floats:
        tp, fp, fn, tn = (np.maximum(cell, 1) for cell in (counts.tp, counts.fp, counts.fn, counts.tn))
        size: Floats = np.abs(np.log(tp * tn / (fp * fn)))
        return size

    return score


def bns() -> Selector:
    """Forman's bi-normal separation."""

    def score(counts: Counts) -> Floats:
        from scipy.special import ndtri

        spam, ham = ndtri(np.clip([counts.tp / counts.spam, counts.fp / counts.ham], LEAST, 1 - LEAST))
        separation: Floats = np.abs(spam - ham)
        return separation

    return score


def rdz() -> Selector:
    """The difference of reciprocal Z scores, after Christensen and Løbner-Olesen."""

    def z(rates: Floats) -> Floats:
        return np.where(rates > 0, rates / (np.sqrt(np.mean(rates**2)) or 1), LEAST)

    return lambda counts: np.abs(1 / z(counts.tp / counts.spam) - 1 / z(counts.fp / counts.ham))
