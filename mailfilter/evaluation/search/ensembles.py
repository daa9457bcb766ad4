"""The ensemble search: every vote of 3 and of 5 candidates, and every stack of 2 and of 3."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit

from mailfilter.builtin.combiners.stacking import Stacking
from mailfilter.config.ensemble import EnsembleConfig, MemberConfig
from mailfilter.evaluation.figures import overlap, wilson
from mailfilter.evaluation.search.lab import Lab, SearchResult, Tried, Votes, pooled
from mailfilter.evaluation.tables import TextTable, interval, overlap_table, percent

KINDS = {"single": ("majority", (1,)), "vote": ("majority", (3, 5)), "stack": ("stacking", (2, 3))}
NOTE = (
    "Each split predicts by validation on its own training mail; the members shown are the first split's. "
    "Hindsight chooses by the test mail itself, so it is a bound and not an estimate."
)


@dataclass(frozen=True)
class Team:
    combiner: str
    places: tuple[int, ...]

    def votes(self, tried: Sequence[Tried]) -> tuple[Votes, Votes]:
        """Its scores in validation and in the test."""
        parts = (
            [tried[place].validation for place in self.places],
            [tried[place].test for place in self.places],
        )
        columns = [np.array([each.probabilities for each in part]) for part in parts]
        if self.combiner == "majority":
            scores = [np.sort(each, axis=0)[len(each) // 2] for each in columns]
        else:
            stack = Stacking()
            stack.fit(columns[0].T, parts[0][0].labels.astype(int))
            scores = [expit(stack.margins(each.T)) for each in columns]
        return Votes(parts[0][0].labels, scores[0]), Votes(parts[1][0].labels, scores[1])


@dataclass(frozen=True)
class Pick:
    """A team for each split, and how they did together."""

    teams: list[Team]
    validation: Votes
    test: Votes

    @classmethod
    def of(cls, teams: list[Team], tried: Sequence[Sequence[Tried]]) -> "Pick":
        validations, tests = zip(*map(Team.votes, teams, tried), strict=True)
        return cls(teams, validations[0], pooled(tests))


def search(lab: Lab, candidates: Mapping[str, MemberConfig]) -> SearchResult:
    names = list(candidates)
    tried = lab.try_out("Fitting candidates", list(candidates.values()), len(lab.splits))
    predicted, hindsight = {}, {}
    for kind, (combiner, sizes) in KINDS.items():
        teams = [Team(combiner, places) for size in sizes for places in combinations(range(len(names)), size)]
        losses = _losses(lab, f"Trying every {kind}", teams, tried)
        chosen = [teams[place] for place in losses[:, :, 0].argmin(axis=1)]
        predicted[f"predicted best {kind}"] = Pick.of(chosen, tried)
        best = teams[losses[:, :, 1].sum(axis=0).argmin()]
        hindsight[f"best {kind} in hindsight"] = Pick.of([best] * len(tried), tried)
    # A stack is validated on the votes that it was fitted to, which flatters it. So the vote is proposed.
    winner = predicted["predicted best vote"].teams[0]
    proposal = EnsembleConfig({names[place]: candidates[names[place]] for place in winner.places})
    picks = {title: _facts(pick, names, tried) for title, pick in (predicted | hindsight).items()}
    tests = [pooled([split[place].test for split in tried]) for place in range(len(names))]
    selectors = {
        str(member.selector): each.features
        for member, each in zip(candidates.values(), tried[0], strict=True)
    }
    vocabulary = np.unique(np.concatenate(list(selectors.values())))
    facts: dict[str, Any] = {
        "picks": picks,
        "candidates": {name: test.accuracy for name, test in zip(names, tests, strict=True)},
        "selectors": list(selectors),
        "feature_overlap": overlap([np.isin(vocabulary, kept) for kept in selectors.values()]),
        "error_overlap": overlap([test.wrong for test in tests]),
    }
    return SearchResult(proposal, _tables(facts), facts)


def _losses(lab: Lab, stage: str, teams: list[Team], tried: Sequence[Sequence[Tried]]) -> Any:
    """By split and team: the squared error in validation, and the errors in the test.

    A count of errors would rank the many teams that nearly tie by luck.
    """

    def measure(job: tuple[int, Sequence[Team]]) -> list[tuple[float, ...]]:
        pairs = (team.votes(tried[job[0]]) for team in job[1])
        return [(validation.squares, test.errors) for validation, test in pairs]

    batches = [teams[start : start + 200] for start in range(0, len(teams), 200)]
    answers = lab.cores.map(
        stage, measure, [(split, batch) for split in range(len(tried)) for batch in batches]
    )
    return np.concatenate(answers).reshape(len(tried), len(teams), 2)


def _facts(pick: Pick, names: Sequence[str], tried: Sequence[Sequence[Tried]]) -> dict[str, Any]:
    leaders = [
        min((split[place] for place in team.places), key=lambda each: each.validation.squares).test
        for team, split in zip(pick.teams, tried, strict=True)
    ]
    return {
        "members": [names[place] for place in pick.teams[0].places],
        "accuracy": pick.test.accuracy,
        "errors": pick.test.errors,
        "judged": len(pick.test.labels),
        "best_member_errors": pooled(leaders).errors,
    }


def _tables(facts: Mapping[str, Any]) -> list[TextTable]:
    picks = [
        [
            title,
            " ".join(pick["members"]),
            interval(wilson(pick["judged"] - pick["errors"], pick["judged"])),
            str(pick["errors"]),
            str(pick["best_member_errors"]),
        ]
        for title, pick in facts["picks"].items()
    ]
    singles = [[name, percent(accuracy)] for name, accuracy in facts["candidates"].items()]
    header = ["", "members", "accuracy, %", "errors", "its best member's"]
    return [
        TextTable("Candidates on test mail", ["", "accuracy, %"], singles),
        overlap_table("Selectors' features in common", facts["selectors"], facts["feature_overlap"]),
        overlap_table("Candidates' errors in common", list(facts["candidates"]), facts["error_overlap"]),
        TextTable("Ensembles on test mail", header, picks, NOTE, text_columns=2),
    ]
