"""Trying out members, with each extractor run once and each member fitted once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import msgspec
import numpy as np

from mailfilter.api.errors import MailfilterError, cause
from mailfilter.api.features import Floats
from mailfilter.config.ensemble import EnsembleConfig, MemberConfig
from mailfilter.evaluation.figures import Flags
from mailfilter.evaluation.parallel import Cores
from mailfilter.evaluation.splits import Split
from mailfilter.evaluation.tables import TextTable, percent
from mailfilter.evaluation.trial import require_enough
from mailfilter.processes.attempts import attempt
from mailfilter.registry import Registry, label
from mailfilter.scoring.member import Indexes
from mailfilter.scoring.result import NEUTRAL
from mailfilter.training.dataset import Dataset
from mailfilter.training.features import FeatureMatrix
from mailfilter.training.member import fit_calibrated, probabilities


@dataclass(frozen=True)
class SearchResult:
    proposal: EnsembleConfig
    tables: list[TextTable]
    facts: dict[str, Any]
    """The same for programs."""


@dataclass(frozen=True)
class Votes:
    """A member's probabilities on one part of one split. NaN is an abstention, which is not spam."""

    labels: Flags
    probabilities: Floats

    @property
    def wrong(self) -> Flags:
        return np.asarray((self.probabilities > NEUTRAL) != self.labels)

    @property
    def accuracy(self) -> float:
        return 1 - float(self.wrong.mean())

    @property
    def errors(self) -> int:
        return int(self.wrong.sum())

    @property
    def squares(self) -> float:
        return float(np.nansum((self.probabilities - self.labels) ** 2))


@dataclass(frozen=True)
class Tried:
    validation: Votes
    """On the split's training mail, each from a fit that did not see it. Every choice rests on these."""
    test: Votes
    features: Indexes
    """The kept features: ids, made distinct across extractors."""


class Lab:
    def __init__(self, splits: Sequence[Split], registry: Registry, cores: Cores) -> None:
        for split in splits:
            require_enough(split)
        self.splits, self.registry, self.cores = splits, registry, cores
        examples = dict.fromkeys(each for split in splits for each in split.learn + split.judge)
        self._rows = {example: row for row, example in enumerate(examples)}
        self._examples = [(example.raw, example.spam) for example in examples]
        self._all = Dataset.of(self._examples, {})
        self._tried: dict[tuple[bytes, int], Tried] = {}

    def try_out(self, stage: str, members: Sequence[MemberConfig], splits: int = 1) -> list[list[Tried]]:
        """For each of the first `splits` splits, how each member does."""
        self.extract(members)
        keys = [msgspec.json.encode(member) for member in members]
        configs = dict(zip(keys, members, strict=True))
        jobs = [(key, split) for split in range(splits) for key in configs if (key, split) not in self._tried]
        answers = self.cores.map(stage, lambda job: self._fit(configs[job[0]], self.splits[job[1]]), jobs)
        self._tried.update(zip(jobs, answers, strict=True))
        return [[self._tried[key, split] for key in keys] for split in range(splits)]

    def extract(self, members: Sequence[MemberConfig]) -> None:
        parts = {label(part): part for member in members for part in member.extractors}
        new = {
            name: self.registry.build("extractor", parts[name])
            for name in parts.keys() - self._all.features.ids
        }
        shares = [dict(list(new.items())[core :: self.cores.count]) for core in range(self.cores.count)]
        shares = [share for share in shares if share]
        found = self.cores.map("Extracting features", self._features, shares)
        features = reduce(FeatureMatrix.beside, found, self._all.features)
        self._all = replace(self._all, extractors={**self._all.extractors, **new}, features=features)

    def datasets(self, member: MemberConfig, split: Split) -> tuple[Dataset, Dataset]:
        """The split's training and test mail, with the features that this member reads."""
        ids = {name: self._all.features.ids[name] for name in map(label, member.extractors)}
        own = replace(self._all, features=self._all.features.only(ids))
        learn, judge = (np.array([self._rows[each] for each in part]) for part in (split.learn, split.judge))
        return own.subset(learn), own.subset(judge)

    def _features(self, extractors: dict[str, Any]) -> FeatureMatrix:
        return Dataset.of(self._examples, extractors, call=attempt).features

    def _fit(self, config: MemberConfig, split: Split) -> Tried:
        learn, judge = self.datasets(config, split)
        try:
            member, held_out, _ = fit_calibrated(learn, config, self.registry)
            tested = probabilities(member, judge)
        except Exception as error:
            raise MailfilterError(f"{label(config.classifier)} cannot be trained: {cause(error)}") from error
        kept = member.columns.ids.values() if hasattr(member, "columns") else ()
        return Tried(
            Votes(learn.labels == 1, held_out),
            Votes(judge.labels == 1, tested),
            np.array([place << 32 | each for place, ids in enumerate(kept) for each in ids.tolist()], int),
        )


def pooled(votes: Sequence[Votes]) -> Votes:
    return Votes(
        np.concatenate([each.labels for each in votes]),
        np.concatenate([each.probabilities for each in votes]),
    )


def with_member(ensemble: EnsembleConfig, name: str, member: MemberConfig) -> EnsembleConfig:
    return msgspec.structs.replace(ensemble, members=ensemble.members | {name: member})


def trials_table(title: str, tried: Mapping[str, Tried], note: str = "") -> tuple[TextTable, dict[str, Any]]:
    """Each trial's accuracy, for people and for programs."""
    facts = {
        name: {"validation": own.validation.accuracy, "test": own.test.accuracy}
        for name, own in tried.items()
    }
    rows = [[name, *map(percent, accuracies.values())] for name, accuracies in facts.items()]
    return TextTable(title, ["", "validation, %", "test, %"], rows, note), facts
