"""From examples to a model."""

import secrets
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TypedDict

import numpy as np
from sklearn.metrics import roc_auc_score

from mailfilter.adjust.weights import WEIGHTS
from mailfilter.api.errors import MailfilterError, TooFewExamplesError, cause
from mailfilter.api.features import Floats
from mailfilter.api.progress import Progress, silent
from mailfilter.api.roles import Combiner
from mailfilter.config.ensemble import EnsembleConfig
from mailfilter.registry import Registry, label
from mailfilter.scoring.calls import Call, direct
from mailfilter.scoring.experience import Experience
from mailfilter.scoring.member import Member, checked_probability
from mailfilter.scoring.model import Model, has_majority
from mailfilter.scoring.result import NEUTRAL
from mailfilter.scoring.tables import build_tables
from mailfilter.training import MIN_EXAMPLES
from mailfilter.training.calibration import thresholds
from mailfilter.training.dataset import Dataset, Labelled
from mailfilter.training.experience import fit_experience
from mailfilter.training.member import Calibrated, fit_calibrated, fit_member
from mailfilter.training.sampling import SAMPLE, draw, hardest
from mailfilter.training.stretches import allowance, held_out_stretches


@dataclass(frozen=True)
class Trained:
    model: Model
    scores: Floats
    """Each example's vote from a fit that did not see it."""
    threshold: float
    """Where these votes would count as spam. The model's own threshold is for adjusted scores."""
    stretches: dict[int, float]
    """By row, the held-out vote on the worst stretch of each good example that left the members in doubt."""


def train(
    examples: Collection[Labelled],
    config: EnsembleConfig,
    registry: Registry,
    progress: Progress = silent,
    call: Call = direct,
) -> Trained:
    """Fit afresh on `examples`, oldest first. Raises MailfilterError naming the part that fails.

    Of a large store, only a sample and the examples that the sample's model finds hardest are ever in memory.
    """
    extractors = registry.extractors(config)
    if len(examples) <= SAMPLE:
        return fit(Dataset.of(list(examples), extractors, progress, call), config, registry, progress, call)
    sample, counts = draw(examples)
    first = train(sample.values(), config, registry, progress, call)
    scores = np.empty(sum(counts.values()))
    scores[list(sample)] = first.scores
    hard = hardest(examples, sample, first.model, scores, progress, call)
    dataset = Dataset.of([each for _, each in sorted((sample | hard).items())], extractors, progress, call)
    members = {}
    for name, member in config.all_members().items():
        # The hard examples are not typical, so the calibration stays that of the sample.
        fitted, earlier = fit_member(dataset, member, registry), first.model.members[name]
        if isinstance(fitted, Member) and isinstance(earlier, Member):
            fitted = replace(fitted, slope=earlier.slope, offset=earlier.offset)
        members[name] = fitted
    model = replace(first.model, examples=counts, members=members, tables=build_tables(members))
    return Trained(model, scores, first.threshold, {})


def fit(
    dataset: Dataset,
    config: EnsembleConfig,
    registry: Registry,
    progress: Progress = silent,
    call: Call = direct,
) -> Trained:
    """Fit on features that are already extracted."""
    ham, spam = np.bincount(dataset.labels, minlength=2).tolist()
    if min(ham, spam) < MIN_EXAMPLES:
        raise TooFewExamplesError(
            f"training needs {MIN_EXAMPLES} ham and {MIN_EXAMPLES} spam; there are {ham} and {spam}"
        )
    fits: dict[str, Calibrated] = {}
    configs = config.all_members()
    dataset = dataset.common(min(member.min_documents for member in configs.values()))
    for name, member in configs.items():
        progress("Fitting members", len(fits), len(configs))
        with _blamed(f"member {name}"):
            fits[name] = fit_calibrated(dataset, member, registry)
    progress("Fitting members", len(configs), len(configs))
    combiner = registry.build("combiner", config.combiner)
    members = {name: each.member for name, each in fits.items()}
    ballots = np.column_stack([each.held_out for each in fits.values()])
    with _blamed(f"combiner {label(config.combiner)}"):
        if hasattr(combiner, "fit"):
            combiner.fit(ballots, dataset.labels)
        scores = combine(combiner, ballots)
    # Where most members judge by an administrator's rules, the vote is not ours to correct.
    learned = 2 * sum(isinstance(member, Member) for member in members.values()) > len(members)
    weights = WEIGHTS if config.traits and learned else None
    now = time.time()
    model = Model(
        version=f"{datetime.fromtimestamp(now, UTC):%Y%m%d-%H%M%S%f}"[:-3] + f"-{secrets.token_hex(2)}",
        trained_at=now,
        digest=registry.digest(config),
        config=config,
        examples={"ham": ham, "spam": spam},
        extractors=registry.extractors(config),
        members=members,
        combiner=combiner,
        tables=build_tables(members),
        **weigh(dataset, scores, {}, weights),
    )
    if stretches := dict(held_out_stretches(model, fits, dataset, scores, call)):
        model = replace(model, **weigh(dataset, scores, stretches, weights))
    return Trained(model, scores, thresholds(scores, dataset.labels)[0], stretches)


class Weighing(TypedDict):
    """The fields of a model that depend on the built-in weights."""

    experience: Experience | None
    threshold: float
    reject_floor: float | None
    validation: dict[str, float]


def weigh(
    dataset: Dataset, votes: Floats, stretches: Mapping[int, float], weights: Mapping[str, float] | None
) -> Weighing:
    """The spam threshold is set on the adjusted score, and the floor for rejecting on the vote alone."""
    experience, scores = None, votes
    threshold, floor = thresholds(votes, dataset.labels)
    if weights:
        experience, scores = fit_experience(dataset, votes, weights)
        threshold, discount = allowance(dataset, votes, scores, stretches, weights)
        experience = replace(experience, stretch_discount=discount)
    spam = dataset.labels == 1
    validation = {
        "accuracy": float(np.mean((votes > NEUTRAL) == spam)),
        "auc_error": float(1 - roc_auc_score(spam, votes)),
        "false_positive_rate": float(np.mean(scores[~spam] >= threshold)),
        "false_negative_rate": float(np.mean(scores[spam] < threshold)),
    }
    return Weighing(experience=experience, threshold=threshold, reject_floor=floor, validation=validation)


@contextmanager
def _blamed(part: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise MailfilterError(f"{part} cannot be trained: {cause(error)}") from error


def combine(combiner: Combiner, votes: Floats) -> Floats:
    """A score per row of votes, in which NaN is an abstention; neutral where all abstain."""
    ballots = np.where(np.isnan(votes), None, votes).tolist()  # type: ignore[call-overload]
    return np.array(
        [checked_probability(combiner(row)) if has_majority(row) else NEUTRAL for row in ballots], float
    )
