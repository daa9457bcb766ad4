"""The `ripper` classifier."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from mailfilter import Labels, Matrix
from mailfilter.builtin.classifiers.rulelist import Condition, RuleList, matches
from mailfilter.builtin.classifiers.sampling import newest

MOST_CONDITIONS = 12
ATTEMPTS = 3
"""Covering ends when this many rules in a row fail in pruning, or cost more bits than they save."""


@dataclass(kw_only=True)
class Ripper(RuleList):
    """Rules for spam, by sequential covering with pruning. Learns from the newest `max_examples` (10,000)."""

    max_rules: Annotated[int, Meta(ge=1)] = 64
    max_examples: Annotated[int, Meta(ge=2)] = 10_000

    reads_presence = True

    def induce(self, matrix: Matrix, labels: Labels) -> Iterator[tuple[list[Condition], bool]]:
        left = newest(labels, self.max_examples)
        random = np.random.default_rng(0)
        found = failures = 0
        while found < self.max_rules and failures < ATTEMPTS and labels[left].any():
            shuffled = random.permutation(left)
            by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
            pruning = by_class[::3]
            growing = np.setdiff1d(left, pruning)
            conditions = _prune(_grow(matrix[growing], labels[growing]), matrix[pruning], labels[pruning])
            covered = matches(conditions, matrix[left].tocsc())
            saved = _bits(labels[left]) - _bits(labels[left][covered]) - _bits(labels[left][~covered])
            if not conditions or saved < len(conditions) * np.log2(2 * matrix.shape[1]) / 2:
                failures += 1
                continue
            yield conditions, True
            left = left[~covered]
            found, failures = found + 1, 0


def _grow(matrix: Matrix, labels: Labels) -> list[Condition]:
    """Add the condition of greatest FOIL gain until no ham is covered."""
    conditions: list[Condition] = []
    while 0 < labels.sum() < len(labels) and len(conditions) < MOST_CONDITIONS:
        spam, every = matrix[labels == 1].getnnz(axis=0), matrix.getnnz(axis=0)
        # Row 0 is for "lacks", row 1 for "has".
        spam, every = np.array([labels.sum() - spam, spam]), np.array([len(labels) - every, every])
        gains = spam * np.log2(np.maximum(spam, 1) / np.maximum(every, 1) / labels.mean())
        above, column = np.unravel_index(gains.argmax(), gains.shape)
        if gains[above, column] <= 1e-9:
            break
        conditions.append(Condition(int(column), bool(above)))
        covered = conditions[-1].holds(matrix.tocsc())
        matrix, labels = matrix[covered], labels[covered]
    return conditions


def _prune(conditions: list[Condition], matrix: Matrix, labels: Labels) -> list[Condition]:
    """The prefix that makes the fewest errors on these examples, or nothing if no rule at all is as good."""
    columns = matrix.tocsc()
    gains = [
        np.sum(2 * labels[matches(conditions[:end], columns)] - 1) for end in range(1, len(conditions) + 1)
    ]
    return conditions[: np.array([0, *gains]).argmax()]


def _bits(labels: Labels) -> float:
    """The description length of these labels."""
    return float(sum(count * np.log2(len(labels) / count) for count in np.bincount(labels) if count))
