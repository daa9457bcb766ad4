"""Learned rules: an ordered list of conjunctions over features, and how rules of any kind are printed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mailfilter import Floats, Labels, Matrix

Mask = NDArray[np.bool_]


def sentence(conditions: Sequence[str], spam: bool, matched: int, right: int, examples: int) -> str:
    """A rule in words, with the share of examples that it matches and the share of those it gets right."""
    premise = f"if {' and '.join(conditions)} then" if conditions else "otherwise"
    accuracy = f", accuracy {right / matched:.1%}" if matched else ""
    return f"{premise} {'spam' if spam else 'ham'} (coverage {matched / max(examples, 1):.1%}{accuracy})"


@dataclass(frozen=True)
class Condition:
    """A feature's value is above a threshold, or is not. At threshold 0 that is presence."""

    column: int
    above: bool
    threshold: float = 0.0

    def holds(self, columns: Matrix) -> Mask:
        """For each row of a CSC matrix."""
        span = slice(*columns.indptr[self.column : self.column + 2])
        above = np.full(columns.shape[0], self.threshold < 0)
        above[columns.indices[span]] = columns.data[span] > self.threshold
        return above if self.above else ~above

    def text(self, names: Sequence[str]) -> str:
        name = f'"{names[self.column]}"'
        if self.threshold == 0:
            return f"{'has' if self.above else 'lacks'} {name}"
        return f"{name} {'>' if self.above else '<='} {self.threshold:.4g}"


def matches(conditions: Iterable[Condition], columns: Matrix) -> Mask:
    mask = np.ones(columns.shape[0], bool)
    for condition in conditions:
        mask &= condition.holds(columns)
    return mask


@dataclass(frozen=True)
class Rule:
    conditions: tuple[Condition, ...]
    spam: bool
    matched: int
    right: int

    @classmethod
    def measured(cls, conditions: Iterable[Condition], spam: bool, labels: Labels) -> Self:
        """`labels` are those of the examples that it matches."""
        return cls(tuple(conditions), spam, len(labels), int(np.sum(labels == spam)))

    @property
    def confidence(self) -> float:
        return (self.right + 1) / (self.matched + 2)


class RuleList:
    """The first rule that matches decides. A learner supplies `induce`."""

    def induce(self, matrix: Matrix, labels: Labels) -> Iterable[tuple[Sequence[Condition], bool]]:
        """Each rule's conditions and whether it concludes spam, in order."""
        raise NotImplementedError

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        columns, left = matrix.tocsc(), np.ones(len(labels), bool)
        self.rules: list[Rule] = []
        self.examples = len(labels)
        for conditions, spam in self.induce(matrix, labels):
            mask = matches(conditions, columns)
            if conditions and (mask & left).any():
                self.rules.append(Rule.measured(conditions, spam, labels[mask]))
                left &= ~mask
        self.rules.append(Rule.measured((), bool(2 * labels[left].sum() > left.sum()), labels[left]))
        return self

    def predict_proba(self, matrix: Matrix) -> Floats:
        chances = np.array([rule.confidence if rule.spam else 1 - rule.confidence for rule in self.rules])
        spam = chances[self._first_matches(matrix)]
        return np.column_stack([1 - spam, spam])

    def describe(self, names: Sequence[str]) -> list[str]:
        return [self._text(rule, names) for rule in self.rules]

    def reasons(self, row: Matrix, names: Sequence[str]) -> list[str]:
        return [self._text(self.rules[self._first_matches(row)[0]], names)]

    def _first_matches(self, matrix: Matrix) -> NDArray[Any]:
        columns = matrix.tocsc()
        return np.asarray(np.argmax([matches(rule.conditions, columns) for rule in self.rules], axis=0))

    def _text(self, rule: Rule, names: Sequence[str]) -> str:
        conditions = [condition.text(names) for condition in rule.conditions]
        return sentence(conditions, rule.spam, rule.matched, rule.right, self.examples)
