"""Deciding whether a new model may replace the live one, and which labels are to blame if it may not."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import sqrt
from statistics import quantiles
from typing import NamedTuple

from sqlalchemy import Connection

from mailfilter.adjust.corrections import ALIKE
from mailfilter.mail.message import Message
from mailfilter.mail.similarity import Sketch
from mailfilter.scoring.calls import Call
from mailfilter.scoring.model import Model
from mailfilter.scoring.result import NEUTRAL
from mailfilter.store.examples import Example, Standing, with_bodies
from mailfilter.store.lesson import CLASSES
from mailfilter.training import MIN_EXAMPLES

FEWEST_MISFILED = 8
"""Fewer labels than this, or than 1 % of their class, are believed however odd they look."""
MISFILED_SHARE = 0.15
"""The share of a batch that must look like typical mail of the other class for the batch to be doubted."""
PLENTY = 200
"""A new model must know this many of the live model's examples of each class, or else a third of them."""
_SAMPLE = 600

Scores = Mapping[Example, float]


class Objection(NamedTuple):
    why: str
    suspects: list[Example]
    """The labels without which the model might pass."""


def is_right(example: Example, score: float, threshold: float) -> bool:
    """Whether the message would be junked if it is spam, and delivered if it is not."""
    return (score >= threshold) == (example.label == "spam")


class Guard:
    """`live` is the model in use, if any, and `revision` is that of the store when it was trained."""

    def __init__(self, db: Connection, live: Model | None, revision: int, call: Call) -> None:
        self._db, self._live, self._revision, self._call = db, live, revision, call

    def objection(self, held_out: Scores, threshold: float) -> Objection | None:
        """`held_out` has the new model's score for each example, from a fit that did not see it."""
        if why := self._loss(held_out) or _decline(held_out, threshold):
            # The damage is plain, so even a few odd labels are suspect. A flood sways the new model's
            # scores, so the live model judges the new labels.
            old = [each for each in held_out if not self._is_new(each)]
            scores = {each: each.score for each in old if each.score is not None}
            scores |= self._live_scores([each for each in held_out if self._is_new(each)])
            suspects = [each for label in CLASSES for each in _misfiled(scores, label, self._is_new).odd]
            return Objection(why, suspects)
        for label in CLASSES:
            typical, odd = _misfiled(held_out, label, self._is_new)
            fewest = max(FEWEST_MISFILED, sum(each.label == label for each in held_out) // 100)
            if self._differ(typical, fewest):
                source = Counter(each.source for each in odd).most_common(1)[0][0]
                why = f"{len(odd):,} labels of {label} contradict the others, most of them from {source}"
                return Objection(f"{why}; is mail in the wrong folder?", odd)
        return None

    def _loss(self, held_out: Scores) -> str | None:
        """Swapped folders, a flood in the wrong one and an emptied store lose what the live model knows."""
        for label, before in self._live.examples.items() if self._live else ():
            needed = min(before / 3, PLENTY)
            learned = [each for each in held_out if each.label == label and leans_right(each, held_out[each])]
            new = [each for each in learned if self._is_new(each)]
            known = len(learned) - len(new)
            # An example that the live model could not learn either is no loss.
            known += sum(
                each.label == label
                and not (self._is_new(each) or leans_right(each, score) or _leaned_right(each))
                for each, score in held_out.items()
            )
            if known < needed and (sample := new[:: 1 + len(new) // _SAMPLE]):
                agreed = sum(leans_right(*pair) for pair in self._live_scores(sample).items())
                known += agreed * len(new) // len(sample)
            if known < needed:
                return (
                    f"the live model learned {before:,} {label}, and the new one only {known:,} like them; "
                    "was the store emptied, or is mail in the wrong folder?"
                )
        return None

    def _is_new(self, example: Example) -> bool:
        return example.revision > self._revision

    def _live_scores(self, examples: Sequence[Example]) -> dict[Example, float]:
        return scored(self._db, self._live, examples, self._call) if self._live else {}

    def _differ(self, examples: Iterable[Example], enough: int) -> bool:
        """Whether there are enough different messages. A campaign that is reported many times counts once."""
        firsts: list[Sketch] = []
        for _, raw in with_bodies(self._db, examples):
            sketch = Sketch.of(Message(raw))
            anchors = set(sketch.anchors)
            if all(anchors.isdisjoint(first.anchors) or first.likeness(sketch) < ALIKE for first in firsts):
                firsts.append(sketch)
            if len(firsts) >= enough:
                return True
        return False


def scored(db: Connection, model: Model, examples: Iterable[Example], call: Call) -> dict[Example, float]:
    """The model's score for each of the examples that it can score."""
    scores = ((each, model.score(Message(raw), call).score) for each, raw in with_bodies(db, examples))
    return {each: score for each, score in scores if score is not None}


class _Misfiled(NamedTuple):
    typical: list[Example]
    """The labels that look like typical mail of the other class, in the batches that are full of such."""
    odd: list[Example]
    """All the labels in those batches that their scores contradict."""


def _misfiled(scores: Scores, label: str, is_new: Callable[[Example], bool]) -> _Misfiled:
    """Labels in the wrong class look like typical mail of the other. Hard mail and new kinds of mail do not.

    Old labels count too, so that wrong ones gain nothing by coming a few at a time.
    """
    others = [each for each in scores if each.label != label]
    settled = [each for each in others if not is_new(each)]
    if len(yardstick := settled if len(settled) >= MIN_EXAMPLES else others) < MIN_EXAMPLES:
        return _Misfiled([], [])
    low, _, high = quantiles([scores[each] for each in yardstick], n=4)
    other_class_is_known = low > NEUTRAL if label == "ham" else high < NEUTRAL
    if not other_class_is_known:
        return _Misfiled([], [])
    own = [each for each in scores if each.label == label]
    odd = [
        each
        for each in own
        if not leans_right(each, scores[each]) and each.standing != Standing.CONFIRMED
        if is_new(each) or not _leaned_right(each)
    ]
    typical = [each for each in odd if (scores[each] >= low if label == "ham" else scores[each] <= high)]
    sizes, counts = Counter(map(_batch, own)), Counter(map(_batch, typical))
    doubted = {batch for batch, count in counts.items() if count >= MISFILED_SHARE * sizes[batch]}
    return _Misfiled(*([each for each in some if _batch(each) in doubted] for some in (typical, odd)))


def _decline(held_out: Scores, threshold: float) -> str | None:
    """Compare the verdicts with those of the first model that learned each example, so small steps add up.

    Learning hard ham rightly raises the threshold, so a good deal of catch may go. Hardly any ham may.
    """
    for label in CLASSES:
        old = [each for each in held_out if each.label == label and each.first_right is not None]
        before = sum(bool(each.first_right) for each in old)
        now = sum(is_right(each, held_out[each], threshold) for each in old)
        tolerated = 0.2 * len(old) + 2 * sqrt(len(old)) if label == "spam" else 0.02 * len(old) + 5
        if before - now > tolerated:
            verb = "catch" if label == "spam" else "deliver"
            return f"it would {verb} {now:,} of {len(old):,} earlier {label}, and earlier models {before:,}"
    return None


def leans_right(example: Example, score: float) -> bool:
    return (score > NEUTRAL) == (example.label == "spam")


def _leaned_right(example: Example) -> bool:
    """Whether it was on its label's side in the last training."""
    return example.score is not None and leans_right(example, example.score)


def _batch(example: Example) -> tuple[str, int]:
    """Labels that one source gave together."""
    return example.source, example.revision
