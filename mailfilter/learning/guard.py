"""Deciding whether a new model may replace the live one."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from sqlalchemy import Connection

from mailfilter.api.message import Message
from mailfilter.ensemble.calls import Call
from mailfilter.ensemble.corrections import ALIKE
from mailfilter.ensemble.model import Model
from mailfilter.ensemble.result import NEUTRAL
from mailfilter.ensemble.sketch import Sketch
from mailfilter.store.examples import Example, with_bodies
from mailfilter.store.models import Facts

CONFIDENT = 0.9
"""Not the model's own threshold, which on a small model is too strict to show a swap."""
CONTRADICTED_SHARE = 0.75
FEWEST_CONTRADICTIONS = 20
FEWEST_SWAPPED = 5
SEASONED = 50
"""A model with fewer examples of a class than this has met too little of it to say what is not in it."""
_SAMPLE = 600
_CAMPAIGNS = 3

T = TypeVar("T")


def contradiction(db: Connection, live: Model, new: Sequence[Example], call: Call) -> str | None:
    """Why the new labels look wrong to the live model, if they do. Swapped folders show only in this way."""
    sample = _sample(new)
    against = []
    for example, raw in with_bodies(db, sample):
        score = live.score(Message(raw), call).score
        if score is not None and (score >= CONFIDENT if example.label == "ham" else score <= 1 - CONFIDENT):
            against.append(example)
    judged, opposed = Counter(each.label for each in sample), Counter(each.label for each in against)
    swapped = all(opposed[label] >= max(FEWEST_SWAPPED, judged[label] / 2) for label in ("ham", "spam"))
    if not swapped:
        against = [example for example in against if live.examples[example.label] >= SEASONED]
        repeats = _repeats(db, against)
        if len(against) - repeats < max(FEWEST_CONTRADICTIONS, CONTRADICTED_SHARE * (len(sample) - repeats)):
            return None
    source = Counter(example.source for example in against).most_common(1)[0][0]
    return (
        f"{len(against) / len(sample):.0%} of {len(new):,} new labels contradict confident verdicts, "
        f"most of them from {source}; is mail in the wrong folder?"
    )


def decline(db: Connection, live: Facts, examples: Sequence[Example], scores: Sequence[float]) -> str | None:
    """Why the new model's out-of-fold error is clearly worse than the live one's was, if it is."""
    wrong = [
        each
        for each, score in zip(examples, scores, strict=True)
        if (score > NEUTRAL) != (each.label == "spam")
    ]
    before = 1 - live.validation["accuracy"]
    # A model measured on few examples may have been right by luck, and a far larger store holds harder mail.
    luck = 3 / min(live.examples.values())
    growth = min(max(len(examples) / sum(live.examples.values()), 1), 5)
    tolerated = (2 * before + 0.02 * growth + luck) * len(examples)
    if len(wrong) <= tolerated:
        return None
    sample = _sample(wrong)
    if len(wrong) * (1 - _repeats(db, sample) / len(sample)) <= tolerated:
        return None
    return f"its out-of-fold error is {len(wrong) / len(examples):.1%}, and the live model's was {before:.1%}"


def _repeats(db: Connection, examples: Sequence[Example]) -> int:
    """How many merely repeat one of the largest campaigns: one message reported many times counts once."""
    firsts: list[Sketch] = []
    repeats: Counter[int] = Counter()
    for _, raw in with_bodies(db, examples):
        sketch = Sketch.of(Message(raw))
        anchors = set(sketch.anchors)
        for number, first in enumerate(firsts):
            if not anchors.isdisjoint(first.anchors) and first.likeness(sketch) >= ALIKE:
                repeats[number] += 1
                break
        else:
            firsts.append(sketch)
    return sum(count for _, count in repeats.most_common(_CAMPAIGNS))


def _sample(items: Sequence[T]) -> Sequence[T]:
    return items[:: 1 + len(items) // _SAMPLE]
