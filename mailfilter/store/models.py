"""Model versions: which is live, what came of the last training, and going back."""

from enum import StrEnum
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from mailfilter.api.errors import MailfilterError
from mailfilter.store import corrections
from mailfilter.store.schema import models, site

KEPT = 5


class TrainingOutcome(StrEnum):
    PUBLISHED = "published"
    HELD = "held"
    TOO_FEW = "too-few-examples"
    FAILED = "failed"


class Site(NamedTuple):
    id: int
    revision: int
    corrections: str
    model: str | None
    rolled_back: bool
    attempted: str | None
    outcome: str | None
    detail: str | None
    preferences: str
    listings: str
    forced: bool
    aged_out: int
    crowded_out: int

    def attempt(self, digest: str) -> str:
        """Names a training: the same examples and parts would give the same model."""
        return f"{self.revision} {digest}"


class ModelFigures(msgspec.Struct, frozen=True):
    trained_at: float
    examples: dict[str, int]
    validation: dict[str, float]
    threshold: float
    untaught: list[str] = []
    """The kinds of mail of which it has too few good examples."""


class Version(NamedTuple):
    version: str
    revision: int
    digest: str
    facts: ModelFigures


def read_site(db: Connection) -> Site:
    return Site(*db.execute(select(*(site.c[name] for name in Site._fields))).one())


def versions(db: Connection) -> list[Version]:
    """The live model, then the ones before it."""
    query = select(models.c.version, models.c.revision, models.c.digest, models.c.facts)
    found = [
        Version(*row[:3], msgspec.json.decode(row.facts, type=ModelFigures)) for row in db.execute(query)
    ]
    live = db.scalar(select(site.c.model))
    return sorted(found, key=lambda each: (each.version == live, each.version), reverse=True)


def live(db: Connection) -> Version | None:
    return next(iter(versions(db)), None)


def data(db: Connection, version: str) -> bytes:
    stored: bytes = db.execute(select(models.c.data).filter_by(version=version)).scalar_one()
    return stored


def publish(db: Connection, new: Version, content: bytes) -> None:
    row = new._asdict() | {"facts": msgspec.json.encode(new.facts).decode(), "data": content}
    db.execute(models.insert().values(row))
    db.execute(site.update().values(model=new.version, rolled_back=False, forced=False))
    db.execute(models.delete().where(models.c.version.in_([old.version for old in versions(db)[KEPT:]])))


def note(db: Connection, outcome: TrainingOutcome, detail: str, attempted: str | None) -> None:
    """Record what came of a training. One with no `attempted` is due again."""
    db.execute(site.update().values(outcome=outcome.value, detail=detail, attempted=attempted))


def force_next(db: Connection) -> None:
    """Make a training due, and have it published whatever the guard says."""
    db.execute(site.update().values(forced=True, rolled_back=False, attempted=None))


def roll_back(db: Connection) -> Version:
    """Go back to the model before, clear the corrections, and publish nothing until released."""
    kept = versions(db)
    if len(kept) < 2:
        raise MailfilterError("there is no earlier model to go back to")
    db.execute(models.delete().filter_by(version=kept[0].version))
    db.execute(site.update().values(model=kept[1].version, rolled_back=True, forced=False))
    db.execute(site.update().values(outcome=None, detail=None))
    corrections.clear(db)
    return kept[1]


def release(db: Connection) -> bool:
    """End a rollback's hold. False if there was none."""
    return bool(
        db.execute(site.update().where(site.c.rolled_back).values(rolled_back=False, attempted=None)).rowcount
    )
