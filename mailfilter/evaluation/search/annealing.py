"""Simulated annealing of an SVM's C and its kernel's gamma."""

import math
import random
from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np

from mailfilter.api.errors import ConfigError
from mailfilter.builtin.classifiers.sampling import newest
from mailfilter.config.ensemble import EnsembleConfig, MemberConfig
from mailfilter.evaluation.search.grid import adjusted
from mailfilter.evaluation.search.lab import Lab, SearchResult, trials_table, with_member
from mailfilter.evaluation.tables import TextTable, percent
from mailfilter.registry import split
from mailfilter.training.member import matrix, select, splits

CHAINS = 2
SAMPLE = 1000
"""Examples per state: a kernel SVM's cost grows with their square."""
HOTTEST, COLDEST = 0.05, 0.001
WIDEST_DECADES = 4


@dataclass(frozen=True)
class State:
    C: float
    gamma: float
    error: float
    support: float
    """The share of training examples that are support vectors."""

    @property
    def energy(self) -> float:
        return self.error + self.support


def anneal(measure: Callable[[float, float], State], steps: int, chance: random.Random) -> list[State]:
    """The states that one chain takes, from C = gamma = 1."""
    path = [measure(1.0, 1.0)]
    for temperature in np.geomspace(HOTTEST, COLDEST, steps):
        state = measure(_nearby(path[-1].C, chance), _nearby(path[-1].gamma, chance))
        rise = state.energy - path[-1].energy
        if rise <= 0 or chance.random() < math.exp(-rise / temperature):
            path.append(state)
    return path


def _nearby(value: float, chance: random.Random) -> float:
    decades = min(max(math.log10(value) + chance.gauss(0, 0.5), -WIDEST_DECADES), WIDEST_DECADES)
    return float(f"{10**decades:.3g}")


def search(lab: Lab, ensemble: EnsembleConfig, name: str, steps: int) -> SearchResult:
    member = ensemble.members[name]
    classifier, options = split(member.classifier)
    if classifier != "svm":
        reason = f"Annealing is for an SVM, and member {name} is {classifier}."
        return SearchResult(
            ensemble, [TextTable("Annealing was skipped", [], [], reason)], {"skipped": reason}
        )
    start = adjusted(member, {"kernel": "poly" if options.get("kernel") == "poly" else "rbf"})
    measure = _measurer(lab, start)
    paths = lab.cores.map(
        "Annealing", lambda seed: anneal(measure, steps, random.Random(seed)), range(CHAINS)
    )
    best = min((state for path in paths for state in path), key=lambda state: state.energy)
    annealed = adjusted(start, {"C": best.C, "gamma": best.gamma})
    titles = "as configured", f"C={best.C:g}, gamma={best.gamma:g}"
    tried = dict(zip(titles, lab.try_out("Validating the best state", [member, annealed])[0], strict=True))
    outcome, facts = trials_table(f"Member {name} after annealing", tried)
    rows = [
        [
            str(chain),
            f"{each.C:g}",
            f"{each.gamma:g}",
            percent(each.error),
            percent(each.support),
            f"{each.energy:.4f}",
        ]
        for chain, path in enumerate(paths, 1)
        for each in path
    ]
    states = TextTable(
        "States taken", ["chain", "C", "gamma", "error, %", "support vectors, %", "energy"], rows
    )
    return SearchResult(
        with_member(ensemble, name, annealed), [states, outcome], {"best": asdict(best), "trials": facts}
    )


def _measurer(lab: Lab, member: MemberConfig) -> Callable[[float, float], State]:
    """Measures on a part of the training mail that selection and fitting do not see."""
    lab.extract([member])
    dataset = lab.datasets(member, lab.splits[0])[0]
    held_out = splits(dataset)[0]
    rest = dataset.subset(np.setdiff1d(np.arange(len(dataset)), held_out))
    columns = select(rest, member, lab.registry)
    if not len(columns.scale):
        raise ConfigError("annealing needs features, and this member keeps none")
    limit = min(SAMPLE, split(member.classifier)[1].get("max_examples", SAMPLE))
    learn, check = rest.subset(newest(rest.labels, limit)), dataset.subset(held_out)
    check = check.subset(newest(check.labels, SAMPLE))
    learned, checked = matrix(columns, learn), matrix(columns, check)

    def measure(cost: float, gamma: float) -> State:
        svm = lab.registry.build("classifier", adjusted(member, {"C": cost, "gamma": gamma}).classifier)
        svm.fit(learned, learn.labels)
        error = np.mean((svm.decision_function(checked) > 0) != check.labels)
        return State(cost, gamma, float(error), len(svm.support_) / len(learn))

    return measure
