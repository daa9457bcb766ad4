"""Grid search over one member's settings."""

import inspect
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import msgspec

from mailfilter.api.errors import ConfigError
from mailfilter.config.ensemble import EnsembleConfig, MemberConfig
from mailfilter.evaluation.search.lab import Lab, SearchResult, trials_table, with_member
from mailfilter.registry import Registry, split

Grid = Mapping[str, Sequence[Any]]


def search(lab: Lab, ensemble: EnsembleConfig, name: str, grid: Grid) -> SearchResult:
    member = ensemble.members[name]
    grid = grid or _usual(member, lab.registry)
    settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    trials = {"as configured": member} | {
        ", ".join(f"{key}={value}" for key, value in each.items()): adjusted(member, each)
        for each in settings
    }
    for trial in trials.values():
        lab.registry.check(EnsembleConfig({name: trial}))
    tried = dict(zip(trials, lab.try_out("Searching the grid", list(trials.values()))[0], strict=True))
    best = min(tried, key=lambda title: (tried[title].validation.errors, tried[title].validation.squares))
    table, facts = trials_table(f"Grid for member {name}", tried, f"Best in validation: {best}.")
    return SearchResult(with_member(ensemble, name, trials[best]), [table], {"trials": facts, "best": best})


def adjusted(member: MemberConfig, settings: Mapping[str, Any]) -> MemberConfig:
    """A key is one of the member's own, or else an option of its classifier."""
    own = {key: value for key, value in settings.items() if key in member.__struct_fields__}
    fields = msgspec.to_builtins(member) | own
    if others := {key: value for key, value in settings.items() if key not in own}:
        name, options = split(fields["classifier"])
        fields["classifier"] = {"name": name, **options, **others}
    try:
        return msgspec.convert(fields, MemberConfig)
    except msgspec.ValidationError as error:
        raise ConfigError(f"--grid: {str(error).replace('`$.', '`')}") from error


def _usual(member: MemberConfig, registry: Registry) -> Grid:
    options = inspect.signature(registry.factory("classifier", split(member.classifier)[0])).parameters
    costs = {"C": (0.1, 1.0, 10.0, 100.0)} if "C" in options else {}
    # The selector `all` keeps everything, whatever `keep` is.
    keeps = {} if member.selector == "all" else {"keep": (0.02, 0.1, 0.5)}
    return {"weighting": ("binary", "idf", "tfidf"), **keeps, **costs}
