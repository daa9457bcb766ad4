"""Learning and judging with the daemon's own pipeline, in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mailfilter.adjust.corrections import Correction, Corrections
from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.errors import TooFewExamplesError
from mailfilter.api.verdict import Verdict
from mailfilter.config import Config
from mailfilter.evaluation.corpus import CorpusMail, oldest_first
from mailfilter.evaluation.parallel import Cores
from mailfilter.evaluation.splits import Split, separate
from mailfilter.mail.message import Message
from mailfilter.mail.similarity import Sketch
from mailfilter.pipeline.parts import Parts
from mailfilter.pipeline.stages import Pipeline
from mailfilter.policy.decision import Decision
from mailfilter.processes.attempts import attempt
from mailfilter.registry import Registry
from mailfilter.training import MIN_EXAMPLES
from mailfilter.training.fit import train

GROWTH = 1.1
"""A replay retrains whenever the examples have grown by this factor, so its cost stays linear."""


@dataclass(frozen=True)
class Judgement:
    example: CorpusMail
    decision: Decision
    baseline: bool
    """Whether spam was the more frequent class among the examples learned."""


@dataclass(frozen=True)
class Bench:
    config: Config
    registry: Registry
    cores: Cores

    def judge(self, splits: Sequence[Split], stage: str = "Learning and judging") -> list[list[Judgement]]:
        """A model per split, and its result on each message that the split holds out."""
        for split in splits:
            require_enough(split)
        return _pair(splits, self.cores.map(stage, self._results, splits))

    def replay(self, examples: Sequence[CorpusMail]) -> list[Judgement]:
        """Judge each message in order of arrival, then learn it. Mail before any model is left out."""
        ordered = oldest_first(examples)
        start = _first_model(ordered)
        splits: list[Split] = []
        while start < len(ordered):
            end = math.ceil(start * GROWTH)
            stored = separate(ordered[:start], []).learn
            splits.append(Split(stored if enough(stored) else splits[-1].learn, ordered[start:end]))
            start = end
        results = self.cores.map("Replaying", self._corrected_results, splits[::-1])[::-1]  # longest first
        return [judgement for stretch in _pair(splits, results) for judgement in stretch]

    def _trained(self, split: Split) -> Pipeline:
        """The daemon's pipeline, with a model of the split's examples and nothing from the state folder."""
        examples = [(each.raw, each.spam) for each in split.learn]
        snapshots = Snapshots(self.config, self.registry)
        snapshots.model = train(examples, self.config.ensemble, self.registry, call=attempt).model
        return Pipeline(Parts(snapshots, attempt))

    def _results(self, split: Split) -> list[Decision]:
        pipeline = self._trained(split)
        return [pipeline.judge_stored(example.raw) for example in split.judge]

    def _corrected_results(self, split: Split) -> list[Decision]:
        """Until the next retraining, each mistake is corrected for its near-copies."""
        pipeline, decisions = self._trained(split), []
        snapshots = pipeline.snapshots
        for example in split.judge:
            decisions.append(decision := pipeline.judge_stored(example.raw))
            if (decision.verdict is Verdict.SPAM) != example.spam:
                truth = Verdict.SPAM if example.spam else Verdict.HAM
                correction = Correction(truth, None, Sketch.of(Message(example.raw)))
                snapshots.corrections = Corrections([*snapshots.corrections.entries, correction])
        return decisions


def enough(examples: Sequence[CorpusMail]) -> bool:
    return MIN_EXAMPLES <= sum(example.spam for example in examples) <= len(examples) - MIN_EXAMPLES


def require_enough(split: Split) -> None:
    if not enough(split.learn):
        spam = sum(example.spam for example in split.learn)
        raise TooFewExamplesError(
            f"training needs {MIN_EXAMPLES} ham and {MIN_EXAMPLES} spam; without the messages to be judged "
            f"and their copies, there are {len(split.learn) - spam} and {spam}"
        )


def _first_model(ordered: Sequence[CorpusMail]) -> int:
    """How many messages arrive before there are enough to train on."""
    seen: dict[bool, set[str]] = {False: set(), True: set()}
    for count, example in enumerate(ordered[:-1], 1):
        seen[example.spam].add(example.identity)
        seen[not example.spam].discard(example.identity)
        if min(map(len, seen.values())) >= MIN_EXAMPLES:
            return count
    raise TooFewExamplesError(f"a replay needs mail that comes after {MIN_EXAMPLES} ham and as many spam")


def _pair(splits: Sequence[Split], results: Sequence[Sequence[Decision]]) -> list[list[Judgement]]:
    paired = []
    for split, own in zip(splits, results, strict=True):
        baseline = 2 * sum(example.spam for example in split.learn) > len(split.learn)
        paired.append([Judgement(*pair, baseline) for pair in zip(split.judge, own, strict=True)])
    return paired
