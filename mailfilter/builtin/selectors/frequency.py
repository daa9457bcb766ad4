"""Selectors that ignore the labels."""

import numpy as np

from mailfilter import Selector


def everything() -> Selector:
    """Keeps every feature."""
    return lambda counts: np.full(len(counts.tp), np.inf)


def df() -> Selector:
    """Document frequency: the share of examples that have the feature."""
    return lambda counts: (counts.tp + counts.fp) / (counts.spam + counts.ham)
