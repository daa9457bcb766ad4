"""Selectors that measure how far a feature and the label are from independent."""

import numpy as np

from mailfilter import Counts, Floats, Selector


def ig() -> Selector:
    """Information gain about the label, in bits."""

    def score(counts: Counts) -> Floats:
        before = _bits(np.array([counts.spam], float), np.array([counts.ham], float))
        after = _bits(counts.tp, counts.fp) + _bits(counts.fn, counts.tn)
        return (before - after) / (counts.spam + counts.ham)

    return score


def _bits(spam: Floats, ham: Floats) -> Floats:
    """The entropy of a group's labels, times its size."""
    whole, first, second = (n * np.log2(np.maximum(n, 1)) for n in (spam + ham, spam, ham))
    bits: Floats = whole - first - second
    return bits


def chi2() -> Selector:
    """Pearson's chi-squared statistic of the feature's 2 x 2 table."""

    def score(counts: Counts) -> Floats:
        tp, fp, fn, tn = counts.tp, counts.fp, counts.fn, counts.tn
        margins = (tp + fp) * (fn + tn) * counts.spam * counts.ham
        # Where a margin is 0, so is the numerator.
        statistic: Floats = (counts.spam + counts.ham) * (tp * tn - fp * fn) ** 2 / np.maximum(margins, 1)
        return statistic

    return score
