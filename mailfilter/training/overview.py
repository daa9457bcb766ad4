"""The state of learning in one record, for `status` and for the gauges."""

from collections.abc import Mapping

import msgspec

from mailfilter.config import Config
from mailfilter.labels import label_queue
from mailfilter.labels.site_size import is_small
from mailfilter.store import corrections, examples, files, models
from mailfilter.store.database import Database
from mailfilter.store.installed import Installed
from mailfilter.training import MIN_EXAMPLES


class SkippedFiles(msgspec.Struct, frozen=True):
    files: int
    example: str


class Training(msgspec.Struct, frozen=True):
    outcome: str
    detail: str


class Overview(msgspec.Struct, frozen=True):
    store: str
    examples: dict[str, int]
    needed: dict[str, int]
    """How many more a training needs."""
    over_share: int
    """Examples left out because their user has supplied more than a share."""
    set_aside: dict[str, int]
    """How many of the examples do not train the common model, by reason."""
    dropped: dict[str, int]
    """How many examples each of the store's limits has ever dropped."""
    untrained: int
    queued: int = msgspec.field(name="spooled")
    """Labels that wait in the label queue."""
    model: str | None
    """The version that this node scans with."""
    published: str | None
    """The store's live version, which `facts` describes."""
    facts: models.ModelFigures | None
    refusal: str | None
    rolled_back: bool
    last_training: Training | None
    corrections: dict[str, int]
    skipped: dict[str, SkippedFiles]

    @property
    def shortfall(self) -> str | None:
        return shortfall(self.examples)


def overview(config: Config, database: Database) -> Overview:
    with database.read() as db:
        site, live, tally = models.read_site(db), models.live(db), examples.tally(db)
        shares = config.learning.shares(small_site=is_small(config, db))
        excess = examples.over_share(tally - examples.tally(db, set_aside=True), shares)
        counts = dict(examples.by_label(tally - excess))
        installed = Installed.read(config.state)
        skipped = files.skipped(db, files.node_key(config.state))
        return Overview(
            store=database.name,
            examples=counts,
            needed=_needed(counts),
            over_share=excess.total(),
            untrained=examples.count_since(db, live.revision if live else 0),
            set_aside=examples.count_set_aside(db),
            dropped={"max_age_days": site.aged_out, "max_examples": site.crowded_out},
            queued=len(label_queue.waiting(config)),
            model=installed.model,
            published=site.model,
            facts=live.facts if live else None,
            refusal=installed.refusal,
            rolled_back=site.rolled_back,
            last_training=Training(site.outcome, site.detail or "") if site.outcome else None,
            corrections=corrections.counts(db),
            skipped={reason: SkippedFiles(*row) for reason, row in sorted(skipped.items())},
        )


def shortfall(counts: Mapping[str, int]) -> str | None:
    """What is missing for a training, in words."""
    missing = [f"{number} more {label}" for label, number in _needed(counts).items() if number]
    return f"training needs {' and '.join(missing)}" if missing else None


def _needed(counts: Mapping[str, int]) -> dict[str, int]:
    return {label: max(0, MIN_EXAMPLES - number) for label, number in counts.items()}
