"""Choosing what to fit on when a store is too large to hold in memory.

A linear classifier's boundary is set by the examples near it. So a sample is fitted, every other example is
scored, and the hardest of those join the sample.
"""

import heapq
import random
from collections.abc import Collection, Container

from mailfilter.api.features import Floats
from mailfilter.api.progress import Progress
from mailfilter.mail.message import Message
from mailfilter.scoring.calls import Call
from mailfilter.scoring.model import Model
from mailfilter.scoring.result import NEUTRAL
from mailfilter.training.dataset import Labelled

SAMPLE = 12_000
HARD = 4_000


def draw(examples: Collection[Labelled]) -> tuple[dict[int, Labelled], dict[str, int]]:
    """Up to half of SAMPLE from each class, by row, favouring the newer; and the size of each class."""
    chance = random.Random(0)
    kept: dict[bool, list[tuple[float, int, Labelled]]] = {False: [], True: []}
    counts = {"ham": 0, "spam": 0}
    for row, (raw, spam) in enumerate(examples):
        counts["spam" if spam else "ham"] += 1
        _keep(kept[spam], (chance.random() ** (1 / (row + 1)), row, (raw, spam)), SAMPLE // 2)
    return dict(sorted((row, example) for _, row, example in kept[False] + kept[True])), counts


def hardest(
    examples: Collection[Labelled],
    sample: Container[int],
    model: Model,
    scores: Floats,
    progress: Progress,
    call: Call,
) -> dict[int, Labelled]:
    """The examples outside the sample that score furthest from their labels. Their `scores` are filled in."""
    kept: list[tuple[float, int, Labelled]] = []
    for row, (raw, spam) in zip(range(len(scores)), examples, strict=False):
        if row not in sample:
            score = model.score(Message(raw), call).score
            scores[row] = NEUTRAL if score is None else score
            _keep(kept, (abs(spam - scores[row]), row, (raw, spam)), HARD)
        progress("Finding hard examples", row + 1, len(scores))
    return {row: example for _, row, example in kept}


def _keep(heap: list[tuple[float, int, Labelled]], entry: tuple[float, int, Labelled], limit: int) -> None:
    (heapq.heappush if len(heap) < limit else heapq.heappushpop)(heap, entry)
