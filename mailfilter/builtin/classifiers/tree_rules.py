"""The `tree-rules` classifier."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from mailfilter import Labels, Matrix
from mailfilter.builtin.classifiers.rulelist import Condition, RuleList, matches
from mailfilter.builtin.classifiers.sampling import newest

CONFIDENCE = 0.25
"""A rule's error is taken to be the rate that it would exceed with this probability, as in C4.5."""


@dataclass(kw_only=True)
class TreeRules(RuleList):
    """Simplified rules from a decision tree; depth 1 is 1R. Uses the newest `max_examples` (10,000).

    Rules test for presence, or with `numeric` compare the member's weighted values with thresholds.
    """

    depth: Annotated[int, Meta(ge=1, le=64)] = 12
    numeric: bool = False
    max_rules: Annotated[int, Meta(ge=2)] = 64
    max_examples: Annotated[int, Meta(ge=2)] = 10_000

    @property
    def reads_presence(self) -> bool:
        return not self.numeric

    def induce(self, matrix: Matrix, labels: Labels) -> Iterator[tuple[Sequence[Condition], bool]]:
        from sklearn.tree import DecisionTreeClassifier

        rows = newest(labels, self.max_examples)
        columns, labels = matrix[rows].tocsc(), labels[rows]
        tree = DecisionTreeClassifier(
            criterion="entropy", max_depth=self.depth, max_leaf_nodes=self.max_rules, random_state=0
        )
        errors = {}
        for path, spam in _leaves(tree.fit(columns, labels).tree_, columns):
            conditions, error = _simplify(path, columns, labels != spam)
            errors[conditions, spam] = error
        yield from sorted(errors, key=errors.__getitem__)


def _leaves(
    tree: Any, columns: Matrix, node: int = 0, path: tuple[Condition, ...] = ()
) -> Iterator[tuple[tuple[Condition, ...], bool]]:
    if tree.children_left[node] < 0:
        yield path, bool(tree.value[node].argmax())
        return
    column, threshold = int(tree.feature[node]), float(tree.threshold[node])
    values = columns[:, column].data
    if 0 < threshold < values.min():  # it only tells present from absent, and reads better so
        threshold = 0.0
    for child, above in (tree.children_left[node], False), (tree.children_right[node], True):
        yield from _leaves(tree, columns, child, (*path, Condition(column, above, threshold)))


def _simplify(
    conditions: tuple[Condition, ...], columns: Matrix, wrong: Any
) -> tuple[tuple[Condition, ...], float]:
    """Drop conditions for as long as that does not raise the pessimistic error."""
    from scipy.special import betaincinv

    def error(rule: tuple[Condition, ...]) -> float:
        covered = wrong[matches(rule, columns)]
        mistakes = np.count_nonzero(covered)
        if mistakes == len(covered):
            return 1.0
        return float(betaincinv(mistakes + 1, len(covered) - mistakes, 1 - CONFIDENCE))

    while len(conditions) > 1:
        shorter = min((conditions[:i] + conditions[i + 1 :] for i in range(len(conditions))), key=error)
        if error(shorter) > error(conditions):
            break
        conditions = shorter
    return conditions, error(conditions)
