"""Reading the examples: counts, listings, and the training set."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, func, select, true

from mailfilter.config.learning import LearningConfig
from mailfilter.mail.message import Message
from mailfilter.mail.report_safe import unwrapped
from mailfilter.store.database import batches
from mailfilter.store.lesson import CLASSES, user_of
from mailfilter.store.schema import bodies, examples, labels

Tally = Counter[tuple[str, str]]
"""Examples by source and label."""


class Standing(StrEnum):
    """Why an example's label is set aside from the common model, or why it never is."""

    NOT_BORNE_OUT = "not-borne-out"
    KEPT_SENDER = "kept-sender"
    DOUBTFUL_SOURCE = "doubtful-source"
    CONTRADICTED = "contradicted"
    """The guard objected to a model that was trained on it. Unlike the others, this is not reconsidered."""
    CONFIRMED = "confirmed"
    """The administrator insisted on it."""


SET_ASIDE = func.coalesce(examples.c.standing, Standing.CONFIRMED) != Standing.CONFIRMED


class Example(NamedTuple):
    identity: str
    label: str
    source: str
    at: float
    revision: int
    score: float | None
    sender: str | None
    standing: str | None
    first_right: bool | None

    @property
    def set_aside(self) -> bool:
        return self.standing not in (None, Standing.CONFIRMED)


class TrainingSet:
    """What `training.fit.train` takes, streamed from one snapshot."""

    def __init__(self, db: Connection, chosen: Sequence[Example]) -> None:
        self._db = db
        self.examples = chosen

    def __len__(self) -> int:
        return len(self.examples)

    def __contains__(self, item: object) -> bool:
        return any(item == each for each in self)

    def __iter__(self) -> Iterator[tuple[bytes, bool]]:
        return ((raw, example.label == "spam") for example, raw in with_bodies(self._db, self.examples))


def oldest_first(db: Connection) -> list[Example]:
    return [
        Example(*row) for row in db.execute(examples.select().order_by(examples.c.at, examples.c.identity))
    ]


def without_sender(db: Connection) -> list[Example]:
    query = examples.select().where(examples.c.sender.is_(None)).order_by(examples.c.at)
    return [Example(*row) for row in db.execute(query)]


def every_say(db: Connection, wanted: Sequence[Example]) -> list[list[Example]]:
    """Each example as it is stored, and then as each other source labelled it, the latest first."""
    others: dict[str, list[tuple[str, str, float]]] = defaultdict(list)
    query = labels.select().where(labels.c.label.in_(CLASSES)).order_by(labels.c.at.desc())
    for batch in batches(wanted):
        for row in db.execute(query.where(labels.c.identity.in_([each.identity for each in batch]))):
            others[row.identity].append((row.label, row.source, row.at))
    return [
        [each]
        + [
            each._replace(label=label, source=source, at=at)
            for label, source, at in others[each.identity]
            if source != each.source and (user_of(each.source) or label == each.label)
        ]
        for each in wanted
    ]


def find(
    db: Connection,
    *,
    prefix: str = "",
    label: str | None = None,
    source: str | None = None,
    doubtful: bool = False,
    set_aside: bool = False,
    limit: int | None = None,
) -> list[Example]:
    """The newest first, or with `doubtful` those whose held-out score is furthest from their label."""
    query = examples.select().where(examples.c.identity.startswith(prefix, autoescape=True)).limit(limit)
    query = query.filter_by(
        **{key: value for key, value in {"label": label, "source": source}.items() if value}
    )
    if set_aside:
        query = query.where(SET_ASIDE)
    if doubtful:
        agreement = case((examples.c.label == "spam", examples.c.score), else_=1 - examples.c.score)
        query = query.where(examples.c.score.is_not(None)).order_by(agreement)
    return [Example(*row) for row in db.execute(query.order_by(examples.c.at.desc(), examples.c.identity))]


def with_bodies(db: Connection, wanted: Iterable[Example]) -> Iterator[tuple[Example, bytes]]:
    """Release 0.1.0 stored SpamAssassin's reports whole, so the original is taken out of those here."""
    for batch in batches(wanted, 200):
        raws = read_bodies(db, [example.identity for example in batch])
        yield from ((example, unwrapped(Message(raws[example.identity])).scanned) for example in batch)


def read_bodies(db: Connection, identities: Sequence[str]) -> dict[str, bytes]:
    return {
        row.identity: row.raw for row in db.execute(bodies.select().where(bodies.c.identity.in_(identities)))
    }


def tally(db: Connection, *, set_aside: bool = False) -> Tally:
    """Count all the examples, or only those that are set aside."""
    groups = examples.c.source, examples.c.label
    rows = db.execute(
        select(*groups, func.count()).where(SET_ASIDE if set_aside else true()).group_by(*groups)
    )
    return Counter({(source, label): number for source, label, number in rows})


def by_label(counts: Tally) -> Counter[str]:
    totals = Counter({"ham": 0, "spam": 0})
    for (_, label), number in counts.items():
        totals[label] += number
    return totals


def count_set_aside(db: Connection) -> dict[str, int]:
    """How many examples are set aside for each reason."""
    query = select(examples.c.standing, func.count()).where(SET_ASIDE).group_by(examples.c.standing)
    return {standing: count for standing, count in db.execute(query.order_by(examples.c.standing))}  # noqa: C416


def count_since(db: Connection, revision: int) -> int:
    return db.execute(select(func.count()).where(examples.c.revision > revision)).scalar_one()


def over_share(counts: Tally, config: LearningConfig) -> Tally:
    """How many of each user's examples go beyond that user's share of the class."""
    if config.user_share == 1:
        return Counter()
    totals, odds = by_label(counts), config.user_share / (1 - config.user_share)
    allowed = {
        (source, label): max(config.user_allowance, int(odds * (totals[label] - number)))
        if user_of(source)
        else number
        for (source, label), number in counts.items()
    }
    return counts - Counter(allowed)


def split_by_share(ordered: Sequence[Example], config: LearningConfig) -> tuple[list[Example], list[Example]]:
    """The examples to train on, and users' oldest that go beyond their share."""
    excess = over_share(Counter((example.source, example.label) for example in ordered), config)
    within: list[Example] = []
    beyond: list[Example] = []
    for example in ordered:
        excess[example.source, example.label] -= 1
        (beyond if excess[example.source, example.label] >= 0 else within).append(example)
    return within, beyond


def save(db: Connection, column: str, values: Mapping[str, object], revision: int | None = None) -> None:
    """Set a column, by identity. An example that was labelled again after `revision` is left alone."""
    update = examples.update().where(examples.c.identity == bindparam("key"))
    if revision is not None:
        update = update.where(examples.c.revision <= revision)
    for batch in batches(values.items(), 5000):
        db.execute(update, [{"key": identity, column: value} for identity, value in batch])
