"""One training: from the store's examples, past the guard, to a published model."""

import logging
from typing import NamedTuple

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from mailfilter.api.errors import cause
from mailfilter.api.progress import Progress
from mailfilter.scoring import storage
from mailfilter.store import bounds, examples, models
from mailfilter.store.models import TrainingOutcome
from mailfilter.store.node import Node
from mailfilter.training import guard
from mailfilter.training.overview import shortfall
from mailfilter.training.screening import harmless

log = logging.getLogger(__name__)


class Report(NamedTuple):
    outcome: TrainingOutcome
    detail: str
    """The version that was published, or else why none was."""


class Candidate(NamedTuple):
    version: models.Version
    data: bytes
    scores: dict[str, float]
    objection: str | None


def retrain(node: Node, digest: str, progress: Progress, *, force: bool = False) -> Report:
    """The caller holds the `training` lock. `force` overrules the guard and a rollback."""
    bounds.enforce(node.database, node.config)
    node.installer.update()
    candidate = None
    with node.database.read() as db:
        site = models.read_site(db)
        chosen, _ = examples.split_by_share(examples.oldest_first(db), node.config.learning)
        chosen = harmless(node, db, chosen, digest, progress)
        spam = sum(example.label == "spam" for example in chosen)
        if missing := shortfall({"ham": len(chosen) - spam, "spam": spam}):
            report = Report(TrainingOutcome.TOO_FEW, missing)
        else:
            try:
                candidate = _fit(node, db, site.revision, chosen, progress)
            except DBAPIError:
                raise
            except Exception as error:
                report = Report(TrainingOutcome.FAILED, cause(error))
    with node.database.write() as db:
        if candidate:
            examples.save_scores(db, candidate.scores.items())
            report = _offer(db, candidate, force or site.forced)
        models.note(db, *report, None if report.outcome is TrainingOutcome.FAILED else site.attempt(digest))
    node.installer.update()
    return report


def _fit(
    node: Node, db: Connection, revision: int, chosen: list[examples.Example], progress: Progress
) -> Candidate:
    from mailfilter.training.fit import train  # scikit-learn

    trained = train(
        examples.TrainingSet(db, chosen), node.config.ensemble, node.registry, progress, call=node.deadline
    )
    model, held_out = trained.model, dict(zip(chosen, trained.scores.tolist(), strict=True))
    objection = None
    if (live := models.live(db)) and (judge := node.live().model):  # any model is better than none that loads
        objection = guard.contradiction(db, judge, live.revision, held_out, node.deadline)
        objection = objection or guard.decline(db, live.facts, held_out)
    data = storage.dumps(model)
    node.installer.try_out(data)
    facts = models.ModelFigures(model.trained_at, model.examples, model.validation, model.threshold)
    by_identity = {example.identity: score for example, score in held_out.items()}
    return Candidate(
        models.Version(model.version, revision, model.digest, facts), data, by_identity, objection
    )


def _offer(db: Connection, candidate: Candidate, force: bool) -> Report:
    if not force:
        if models.read_site(db).rolled_back:
            return Report(TrainingOutcome.HELD, "a rollback holds until `mailfilter rollback --release`")
        if candidate.objection:
            return Report(TrainingOutcome.HELD, candidate.objection)
    models.publish(db, candidate.version, candidate.data)
    return Report(TrainingOutcome.PUBLISHED, candidate.version.version)
