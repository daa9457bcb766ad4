"""A greedy search over which extractors, in which variants, one member reads."""

import inspect
from collections.abc import Iterator
from typing import get_args

from msgspec import structs

from mailfilter.config.ensemble import EnsembleConfig, MemberConfig, Part
from mailfilter.evaluation.search.lab import Lab, SearchResult, trials_table, with_member
from mailfilter.registry import Registry, label

MOST_ROUNDS = 4


def search(lab: Lab, ensemble: EnsembleConfig, name: str) -> SearchResult:
    """Each round switches the one extractor on or off that removes the most validation errors."""
    member, tables, rounds = ensemble.members[name], [], []
    offered = list(variants(lab.registry))
    for number in range(1, MOST_ROUNDS + 1):
        trials = {"no change": member} | dict(_switches(member, offered))
        results = lab.try_out(f"Extractors, round {number}", list(trials.values()))[0]
        tried = dict(zip(trials, results, strict=True))
        best = min(tried, key=lambda title: tried[title].validation.errors)
        table, facts = trials_table(f"Extractors of member {name}, round {number}", tried, f"Taken: {best}.")
        tables.append(table)
        rounds.append({"trials": facts, "best": best})
        if trials[best] is member:
            break
        member = trials[best]
    return SearchResult(with_member(ensemble, name, member), tables, {"rounds": rounds})


def variants(registry: Registry) -> Iterator[Part]:
    """Every extractor that needs no option, once for each value that its `variant` option lists."""
    for name in sorted(registry.offers["extractor"]):
        options = inspect.signature(registry.factory("extractor", name)).parameters
        if any(each.default is each.empty and each.kind is not each.VAR_KEYWORD for each in options.values()):
            continue
        values = get_args(options["variant"].annotation) if "variant" in options else ()
        parts: list[Part] = [{"name": name, "variant": value} for value in values if isinstance(value, str)]
        yield from parts or [name]


def _switches(member: MemberConfig, offered: list[Part]) -> Iterator[tuple[str, MemberConfig]]:
    for part in member.extractors:
        if others := tuple(each for each in member.extractors if each != part):
            yield f"without {label(part)}", structs.replace(member, extractors=others)
    for part in offered:
        if part not in member.extractors:
            yield f"with {label(part)}", structs.replace(member, extractors=(*member.extractors, part))
