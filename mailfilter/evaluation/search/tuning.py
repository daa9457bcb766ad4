"""Running searches one after another, each from the best ensemble so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs
from scipy.stats import binom

from mailfilter.api.errors import ConfigError
from mailfilter.config.ensemble import EnsembleConfig
from mailfilter.evaluation.search import annealing, ensembles, extractors, grid, stop_words
from mailfilter.evaluation.search.candidates import candidates
from mailfilter.evaluation.search.lab import Lab, SearchResult, Tried, Votes, trials_table
from mailfilter.registry import split
from mailfilter.training.fit import combine

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class SearchPlan:
    searches: Sequence[str]
    member: str | None
    """The member that the parameter and extractor searches work on."""
    keep: float
    grid: grid.Grid
    steps: int
    always_take: bool


def tune(lab: Lab, configured: EnsembleConfig, plan: SearchPlan) -> SearchResult:
    """A proposal is taken up if its whole vote is clearly better in validation than the one before it."""
    best = EnsembleConfig(configured.all_members(), combiner=configured.combiner, traits=configured.traits)
    _member(best, plan.member)  # a wrong name fails before the long work
    tables, facts, taken = [], dict[str, Any](), "as configured"
    outcomes = {taken: _whole_vote(lab, best)}
    for name in plan.searches:
        finding = _search(name, lab, best, plan)
        tables += finding.tables
        facts[name] = finding.facts
        title = f"from the {name} search"
        outcomes[title] = _whole_vote(lab, finding.proposal)
        if plan.always_take or clearly_better(outcomes[title].validation, outcomes[taken].validation):
            best, taken = finding.proposal, title
    note = f"On the first split. Written: the ensemble {taken}."
    if not plan.always_take:
        note += " A search's pick is taken only if it is clearly better in validation, or with --always-take."
    table, facts["outcomes"] = trials_table("The whole vote", outcomes, note)
    return SearchResult(best, [*tables, table], facts | {"taken": taken})


def clearly_better(new: Votes, old: Votes) -> bool:
    """A sign test on the messages where they differ. The best of many tries always looks a little better."""
    mended, broken = np.sum(old.wrong & ~new.wrong), np.sum(new.wrong & ~old.wrong)
    return bool(binom.cdf(broken, mended + broken, 0.5) < SIGNIFICANCE)


def _search(name: str, lab: Lab, ensemble: EnsembleConfig, plan: SearchPlan) -> SearchResult:
    if name == "ensemble":
        found = ensembles.search(lab, candidates(plan.keep))
        return replace(found, proposal=structs.replace(found.proposal, traits=ensemble.traits))
    if name == "stop-words":
        return stop_words.search(lab, ensemble, plan.keep)
    member = _member(ensemble, plan.member)
    if name == "grid":
        return grid.search(lab, ensemble, member, plan.grid)
    if name == "anneal":
        return annealing.search(lab, ensemble, member, plan.steps)
    return extractors.search(lab, ensemble, member)


def _member(ensemble: EnsembleConfig, name: str | None) -> str:
    """The named member, or else the first SVM, or else the first."""
    if name is None:
        return min(ensemble.members, key=lambda each: split(ensemble.members[each].classifier)[0] != "svm")
    if name not in ensemble.members:
        raise ConfigError(f"no member is named {name!r}; there are: {', '.join(ensemble.members)}")
    return name


def _whole_vote(lab: Lab, ensemble: EnsembleConfig) -> Tried:
    members = lab.try_out("Validating the whole vote", list(ensemble.members.values()))[0]
    combiner = lab.registry.build("combiner", ensemble.combiner)
    learned, judged = members[0].validation.labels, members[0].test.labels
    validation = np.column_stack([each.validation.probabilities for each in members])
    test = np.column_stack([each.test.probabilities for each in members])
    if hasattr(combiner, "fit"):
        combiner.fit(validation, learned.astype(int))
    return Tried(
        Votes(learned, combine(combiner, validation)),
        Votes(judged, combine(combiner, test)),
        np.empty(0, int),
    )
