"""Deciding whether a new model may replace the live one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeVar

from sqlalchemy import Connection

from mailfilter.adjust.corrections import ALIKE
from mailfilter.mail.message import Message
from mailfilter.mail.similarity import Sketch
from mailfilter.scoring.calls import Call
from mailfilter.scoring.model import Model
from mailfilter.scoring.result import NEUTRAL
from mailfilter.store.examples import Example, with_bodies
from mailfilter.store.models import ModelFigures
from mailfilter.training import MIN_EXAMPLES

CONFIDENT = 0.9
"""Not the model's own threshold, which on a small model is too strict to show a swap."""
CONTRADICTED_SHARE = 0.75
FEWEST_CONTRADICTIONS = 20
SEASONED = 50
"""A model with fewer examples of a class than this has met too little of it to say what is not in it."""
NEW_KIND = 100
"""Up to this many contradictions are a new kind of mail, if they can be learned at no cost to the old."""
_SAMPLE = 600
_CAMPAIGNS = 3

T = TypeVar("T")
Scores = Mapping[Example, float]


def contradiction(db: Connection, live: Model, revision: int, held_out: Scores, call: Call) -> str | None:
    """Why the labels given since the live model's `revision` look wrong to it, if they do.

    Swapped folders show only in this way. `held_out` is the new model's score for each of its examples.
    """
    new = [example for example in held_out if example.revision > revision]
    sample = _sample(new)
    against = {}
    for example, raw in with_bodies(db, sample):
        score = live.score(Message(raw), call).score
        if score is not None and _wrong(example, score):
            against[example] = score
    if not against:
        return None
    label, source = Counter((each.label, each.source) for each in against).most_common(1)[0][0]
    other = "ham" if label == "spam" else "spam"
    earlier = [each for each in held_out if each.revision <= revision and each.label == other]
    retained = sum(not _wrong(each, held_out[each]) for each in earlier) / live.examples[other]
    if retained < 1 / 2 and len(against) >= max(MIN_EXAMPLES, CONTRADICTED_SHARE * len(sample)):
        what = f"the live model and overturn its {other}"
    else:
        against = {
            each: score
            for each, score in against.items()
            if max(score, 1 - score) >= CONFIDENT and live.examples[each.label] >= SEASONED
        }
        learned = sum(not _wrong(each, held_out[each]) for each in against)
        if len(against) <= NEW_KIND and learned >= CONTRADICTED_SHARE * len(against) and retained >= 2 / 3:
            return None
        repeats = _repeats(db, list(against))
        if len(against) - repeats < max(FEWEST_CONTRADICTIONS, CONTRADICTED_SHARE * (len(sample) - repeats)):
            return None
        what = "confident verdicts"
    return (
        f"{len(against) / len(sample):.0%} of {len(new):,} new labels contradict {what}, "
        f"most of them from {source}; is mail in the wrong folder?"
    )


def decline(db: Connection, live: ModelFigures, held_out: Scores) -> str | None:
    """Why the new model's out-of-fold error is clearly worse than the live one's was, if it is."""
    wrong = [example for example, score in held_out.items() if _wrong(example, score)]
    before = 1 - live.validation["accuracy"]
    # A model measured on few examples may have been right by luck, and a far larger store holds harder mail.
    luck = 3 / min(live.examples.values())
    growth = min(max(len(held_out) / sum(live.examples.values()), 1), 5)
    tolerated = (2 * before + 0.02 * growth + luck) * len(held_out)
    if len(wrong) <= tolerated:
        return None
    sample = _sample(wrong)
    if len(wrong) * (1 - _repeats(db, sample) / len(sample)) <= tolerated:
        return None
    return f"its out-of-fold error is {len(wrong) / len(held_out):.1%}, and the live model's was {before:.1%}"


def _wrong(example: Example, score: float) -> bool:
    return (score > NEUTRAL) != (example.label == "spam")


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
