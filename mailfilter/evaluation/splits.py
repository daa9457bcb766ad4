"""Ways to divide examples into those that are learned and those that are judged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mailfilter.builtin.classifiers.sampling import newest
from mailfilter.evaluation.corpus import CorpusMail, oldest_first


@dataclass(frozen=True)
class Split:
    learn: list[CorpusMail]
    judge: list[CorpusMail]


def separate(learn: Sequence[CorpusMail], judge: Sequence[CorpusMail]) -> Split:
    """As in the store, a message is learned once and its latest label wins. One that is judged is not."""
    judged = {example.identity for example in judge}
    kept = {example.identity: example for example in oldest_first(learn) if example.identity not in judged}
    return Split(oldest_first(list(kept.values())), list(judge))


def folds(examples: Sequence[CorpusMail], count: int) -> list[Split]:
    """Message i is judged in fold i mod `count`, which keeps each class's share in every fold."""
    return [
        separate([each for i, each in enumerate(examples) if i % count != fold], examples[fold::count])
        for fold in range(min(count, len(examples)))
    ]


def later(examples: Sequence[CorpusMail], share: float) -> Split:
    """Learn the earliest `share` of each class, and judge the rest."""
    learn, judge = [], []
    for label in False, True:
        ordered = oldest_first([example for example in examples if example.spam is label])
        cut = int(len(ordered) * share)
        learn += ordered[:cut]
        judge += ordered[cut:]
    return separate(learn, judge)


def thinned(split: Split, learn: int, judge: int) -> Split:
    """At most so many of each part: the newest to learn, and an even spread to judge."""
    rows = newest(np.array([example.spam for example in split.learn]), learn)
    return Split([split.learn[row] for row in rows], split.judge[:: math.ceil(len(split.judge) / judge)])
