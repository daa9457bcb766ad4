"""What an evaluation found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mailfilter.api.features import Floats
from mailfilter.api.verdict import Verdict
from mailfilter.evaluation.figures import Figures, Flags, measure, overlap, ranking
from mailfilter.evaluation.incumbent import CAVEAT, present_filter
from mailfilter.evaluation.splits import Split
from mailfilter.evaluation.trial import Bench, Judgement, enough
from mailfilter.scoring.result import NEUTRAL

CURVE_POINTS = 6


@dataclass(frozen=True)
class Scores:
    """An entry per message judged. Where there was no vote it is the neutral point, which is not spam."""

    labels: Flags
    members: dict[str, Floats]
    vote: Floats

    @classmethod
    def of(cls, judgements: Sequence[Judgement]) -> Self:
        def column(values: list[float | None]) -> Floats:
            return np.array([NEUTRAL if value is None else value for value in values])

        results = [each.decision.result for each in judgements]
        members = {name: column([each.votes[name] for each in results]) for name in results[0].votes}
        labels = np.array([each.example.spam for each in judgements])
        return cls(labels, members, column([each.decision.score for each in judgements]))


@dataclass(frozen=True)
class Junked:
    path: str
    sender: str
    subject: str
    score: float | None


@dataclass(frozen=True)
class Comparison:
    """Both filters, on the messages that the present one saw."""

    name: str
    theirs: Figures
    ours: Figures
    caveat: str = CAVEAT


@dataclass(frozen=True)
class Summary:
    protocol: str
    ham: int
    spam: int
    unscanned: int
    unsure: dict[str, int]
    """How much ham and spam got the verdict `unsure`, and so was delivered."""
    failures: dict[str, int]
    """For each part that failed, on how many messages."""
    members: dict[str, Figures]
    vote: Figures
    """With its adjustments, as the daemon scores, and cut at the neutral point as the members are."""
    verdict: Figures
    """What the daemon would have tagged."""
    baseline: Figures
    error_overlap: list[list[float]]
    junked: list[Junked]
    present_filter: Comparison | None


def summarise(protocol: str, judgements: Sequence[Judgement]) -> Summary:
    scores = Scores.of(judgements)
    labels = scores.labels
    tagged = np.array([each.decision.verdict is Verdict.SPAM for each in judgements])
    unsure = np.array([each.decision.verdict is Verdict.UNSURE for each in judgements])
    junked = [_junked(judgements[row]) for row in np.flatnonzero(tagged & ~labels).tolist()]
    return Summary(
        protocol=protocol,
        ham=int(np.sum(~labels)),
        spam=int(np.sum(labels)),
        unscanned=sum(each.decision.score is None for each in judgements),
        unsure={"ham": int(np.sum(unsure & ~labels)), "spam": int(np.sum(unsure & labels))},
        failures=dict(Counter(part for each in judgements for part in each.decision.result.failures)),
        members={name: measure(labels, votes > NEUTRAL, votes) for name, votes in scores.members.items()},
        vote=measure(labels, scores.vote > NEUTRAL, scores.vote),
        verdict=measure(labels, tagged),
        baseline=measure(labels, np.array([each.baseline for each in judgements])),
        error_overlap=overlap([(votes > NEUTRAL) != labels for votes in scores.members.values()]),
        junked=sorted(junked, key=lambda each: -(each.score or 0)),
        present_filter=_compare(judgements, scores, tagged),
    )


def _junked(judgement: Judgement) -> Junked:
    heading = judgement.decision.heading
    return Junked(judgement.example.path, heading.author, heading.subject, judgement.decision.score)


def _compare(judgements: Sequence[Judgement], scores: Scores, tagged: Flags) -> Comparison | None:
    present = present_filter([each.example.marks for each in judgements], scores.labels.tolist())
    if present is None:
        return None
    name, verdicts = present
    seen, marks = np.array([mark is not None for mark in verdicts]), [mark for mark in verdicts if mark]
    points = np.array([mark.score for mark in marks], float)
    calls, labels = np.array([mark.spam for mark in marks]), scores.labels[seen]
    theirs = measure(labels, calls, None if np.isnan(points).any() else points)
    return Comparison(name, theirs, measure(labels, tagged[seen], scores.vote[seen]))


def learning_curve(bench: Bench, split: Split) -> dict[int, dict[str, float]]:
    """The vote's error and 1-AUC by the number of examples learned, halving that from point to point."""
    classes = [[each for each in split.learn if each.spam is label] for label in (False, True)]
    samples = [{each for own in classes for each in own[:: 2**point]} for point in range(CURVE_POINTS)]
    splits = [Split([each for each in split.learn if each in sample], split.judge) for sample in samples]
    splits = [each for each in splits if enough(each.learn)]
    curve = {}
    for each, judgements in zip(splits, bench.judge(splits, "Drawing the learning curve"), strict=True):
        scores = Scores.of(judgements)
        error = float(np.mean((scores.vote > NEUTRAL) != scores.labels))
        curve[len(each.learn)] = {"error": error} | ranking(scores.labels, scores.vote)
    return curve
