"""The [ensemble] and [plugins] sections."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, field, structs

from mailfilter.config.section import Section

Part: TypeAlias = str | dict[str, Any]
"""A part's name, or a table of `name` and its options."""
Share = Annotated[float, Meta(gt=0, le=1)]
Count = Annotated[int, Meta(ge=1)]
MemberName = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_+.-]{1,40}\Z")]


class MemberConfig(Section, frozen=True):
    classifier: Part
    extractors: tuple[Part, ...] = ()
    selector: Part = "all"
    keep: Count | Share = 20_000
    """How many features the selector keeps, or what share of them."""
    min_documents: Count = 2
    max_share: Share = 1.0
    weighting: Literal["binary", "idf", "count", "tfidf"] = "binary"
    normalise: Literal["l2", "max", "none"] = "l2"


def default_members() -> dict[str, MemberConfig]:
    return {
        "grams": MemberConfig("svm", ("chargrams",), "all", weighting="idf"),
        "words": MemberConfig("logistic", ("words", "headers"), "chi2", weighting="idf"),
        "bayes": MemberConfig("multinomial-nb", ("chargrams", "headers"), "bns"),
    }


class EnsembleConfig(Section, frozen=True):
    members: Annotated[dict[MemberName, MemberConfig], Meta(min_length=1)] = field(
        default_factory=default_members
    )
    extra_members: dict[MemberName, MemberConfig] = field(default_factory=dict)
    extra_extractors: tuple[Part, ...] = ()
    """Added to every member."""
    combiner: Part = "majority"

    def all_members(self) -> dict[str, MemberConfig]:
        return {
            name: structs.replace(member, extractors=member.extractors + self.extra_extractors)
            for name, member in (self.members | self.extra_members).items()
        }


class PluginsConfig(Section, frozen=True):
    folder: Path | None = None
    timeout: Annotated[float, Meta(gt=0)] = 2.0
    """Seconds that one part may spend on one message."""
