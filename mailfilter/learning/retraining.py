"""One training: from the store's examples, past the guard, to a published model."""

from typing import NamedTuple

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from mailfilter.api.errors import cause
from mailfilter.api.progress import Progress
from mailfilter.ensemble import storage
from mailfilter.learning import guard
from mailfilter.learning.node import Node
from mailfilter.learning.overview import shortfall
from mailfilter.store import bounds, examples, models
from mailfilter.store.models import Outcome


class Report(NamedTuple):
    outcome: Outcome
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
    node.mirror.update()
    candidate = None
    with node.database.read() as db:
        site = models.read_site(db)
        chosen, _ = examples.split_by_share(examples.oldest_first(db), node.config.learning)
        spam = sum(example.label == "spam" for example in chosen)
        if missing := shortfall({"ham": len(chosen) - spam, "spam": spam}):
            report = Report(Outcome.TOO_FEW, missing)
        else:
            try:
                candidate = _fit(node, db, site.revision, chosen, progress)
            except DBAPIError:
                raise
            except Exception as error:
                report = Report(Outcome.FAILED, cause(error))
    with node.database.write() as db:
        if candidate:
            examples.save_scores(db, candidate.scores.items())
            report = _offer(db, candidate, force)
        models.note(db, *report, None if report.outcome is Outcome.FAILED else site.attempt(digest))
    node.mirror.update()
    return report


def _fit(
    node: Node, db: Connection, revision: int, chosen: list[examples.Example], progress: Progress
) -> Candidate:
    from mailfilter.training.fit import train  # scikit-learn

    trained = train(examples.TrainingSet(db, chosen), node.config.ensemble, node.registry, progress)
    model, scores = trained.model, trained.scores.tolist()
    objection = None
    if live := models.live(db):
        if judge := node.live().model:
            new = [example for example in chosen if example.revision > live.revision]
            objection = guard.contradiction(db, judge, new, node.deadline)
        objection = objection or guard.decline(db, live.facts, chosen, scores)
    data = storage.dumps(model)
    node.mirror.try_out(data)
    facts = models.Facts(model.trained_at, model.examples, model.validation, model.threshold)
    by_identity = {example.identity: score for example, score in zip(chosen, scores, strict=True)}
    return Candidate(
        models.Version(model.version, revision, model.digest, facts), data, by_identity, objection
    )


def _offer(db: Connection, candidate: Candidate, force: bool) -> Report:
    if not force:
        if models.read_site(db).rolled_back:
            return Report(Outcome.HELD, "a rollback holds until `mailfilter rollback --release`")
        if candidate.objection:
            return Report(Outcome.HELD, candidate.objection)
    models.publish(db, candidate.version, candidate.data)
    return Report(Outcome.PUBLISHED, candidate.version.version)
