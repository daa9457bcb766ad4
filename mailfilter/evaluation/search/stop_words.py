"""What dropping stop words does to each candidate."""

from msgspec import structs

from mailfilter.config.ensemble import EnsembleConfig, MemberConfig
from mailfilter.evaluation.search.candidates import candidates
from mailfilter.evaluation.search.lab import Lab, SearchResult, pooled
from mailfilter.evaluation.tables import TextTable, percent
from mailfilter.registry import split


def search(lab: Lab, ensemble: EnsembleConfig, keep: float) -> SearchResult:
    """Proposes to drop them in every `words` extractor if that lowers the candidates' validation errors."""
    names = list(candidates(keep))
    accuracies, errors = [], []
    for drop in False, True:
        members = list(candidates(keep, stop_words=drop).values())
        tried = lab.try_out(f"{'Dropping' if drop else 'Keeping'} stop words", members, len(lab.splits))
        accuracies.append([pooled([each.test for each in own]).accuracy for own in zip(*tried, strict=True)])
        errors.append(sum(each.validation.errors for each in tried[0]))
    facts = {
        name: {"kept": kept, "dropped": dropped}
        for name, kept, dropped in zip(names, *accuracies, strict=True)
    }
    rows = [
        [name, percent(own["kept"]), percent(own["dropped"]), f"{100 * (own['dropped'] - own['kept']):+.2f}"]
        for name, own in facts.items()
    ]
    if errors[1] < errors[0]:
        dropping = {name: _dropping(member) for name, member in ensemble.members.items()}
        ensemble = structs.replace(ensemble, members=dropping)
    return SearchResult(
        ensemble, [TextTable("Stop words: test accuracy, %", ["", "kept", "dropped", "change"], rows)], facts
    )


def _dropping(member: MemberConfig) -> MemberConfig:
    extractors = [
        {"name": "words", **split(part)[1], "stop_words": True} if split(part)[0] == "words" else part
        for part in member.extractors
    ]
    return structs.replace(member, extractors=tuple(extractors))
