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
    weighting: Literal["binary", "count", "log", "idf", "tfidf", "log-tfidf"] = "binary"
    """A feature's presence, count or log2(1 + count); the last three times log(N / document frequency)."""
    contrast: Annotated[float, Meta(ge=0)] = 0.0
    """Also multiply by this power of the size of log(rate in spam / rate in ham)."""
    normalise: Literal["l2", "max", "none"] = "l2"
    padding: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """The share of spam that is learned a second time with good mail's text added."""
    borrowing: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """The share of spam that is learned a second time under good mail's header."""
    strangers: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """The share of good mail that is learned a second time without its rare features."""
    good_words: Share = 1.0
    """A factor on the text features that are commoner in good mail, since a spammer can add those."""


def default_members() -> dict[str, MemberConfig]:
    def member(
        classifier: dict[str, Any], selector: str, padding: float, good_words: float, *texts: Part
    ) -> MemberConfig:
        return MemberConfig(
            classifier=classifier | {"intercept": False},
            extractors=(*texts, "headergrams"),
            selector=selector,
            keep=150_000,
            weighting="log-tfidf",
            contrast=0.4,
            padding=padding,
            borrowing=0.1,
            strangers=1.0,
            good_words=good_words,
        )

    letters, words = {"name": "chargrams", "limit": 1500}, {"name": "wordpairs", "limit": 1500}
    return {
        "letters": member({"name": "logistic", "C": 3000, "solver": "sgd"}, "df", 0.15, 0.5, letters),
        "words": member({"name": "svm", "C": 10}, "ig", 0.6, 0.25, words),
        "both": member({"name": "ridge", "C": 10, "solver": "sgd"}, "bns", 0.8, 0.35, letters, words),
    }


class EnsembleConfig(Section, frozen=True):
    members: Annotated[dict[MemberName, MemberConfig], Meta(min_length=1)] = field(
        default_factory=default_members
    )
    extra_members: dict[MemberName, MemberConfig] = field(default_factory=dict)
    extra_extractors: tuple[Part, ...] = ()
    """Added to every member."""
    combiner: Part = "majority"
    traits: bool = True
    """Whether built-in knowledge of plain traits adjusts the vote."""

    def all_members(self) -> dict[str, MemberConfig]:
        return {
            name: structs.replace(member, extractors=member.extractors + self.extra_extractors)
            for name, member in (self.members | self.extra_members).items()
        }


class PluginsConfig(Section, frozen=True):
    folder: Path | None = None
    timeout: Annotated[float, Meta(gt=0)] = 2.0
    """Seconds that one part may spend on one message."""
