"""One training: from the store's examples, through vetting and past the guard, to a published model."""

from typing import NamedTuple

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from mailfilter.api.errors import TooFewExamplesError, cause
from mailfilter.api.progress import Progress
from mailfilter.labels.upgrade import read_senders
from mailfilter.store import bounds, corrections, examples, models
from mailfilter.store.models import TrainingOutcome
from mailfilter.store.node import Node
from mailfilter.training.proposal import Proposal, Proposer
from mailfilter.training.screening import harmless


class TrainingReport(NamedTuple):
    outcome: TrainingOutcome
    detail: str
    """The version that was published, or else why none was."""


def retrain(node: Node, digest: str, progress: Progress, *, force: bool = False) -> TrainingReport:
    """The caller holds the `training` lock. `force` overrules the guard and a rollback."""
    bounds.enforce(node.database, node.config)
    read_senders(node, progress)
    node.installer.update()
    proposal = None
    with node.database.read() as db:
        site = models.read_site(db)
        force = force or site.forced
        stored = harmless(node, db, examples.oldest_first(db), digest, progress)
        try:
            proposal = Proposer(node, db, progress).propose(stored, site.revision, force)
        except DBAPIError:
            raise
        except TooFewExamplesError as error:
            report = TrainingReport(TrainingOutcome.TOO_FEW, str(error))
        except Exception as error:
            report = TrainingReport(TrainingOutcome.FAILED, cause(error))
    with node.database.write() as db:
        if proposal:
            report = _offer(db, proposal, force)
        models.note(db, *report, None if report.outcome is TrainingOutcome.FAILED else site.attempt(digest))
    node.installer.update()
    return report


def _offer(db: Connection, proposal: Proposal, force: bool) -> TrainingReport:
    revision = proposal.version.revision
    examples.save(db, "score", proposal.scores, revision)
    if not force:
        if models.read_site(db).rolled_back:
            return TrainingReport(
                TrainingOutcome.HELD, "a rollback holds until `mailfilter rollback --release`"
            )
        if proposal.objection:
            return TrainingReport(TrainingOutcome.HELD, proposal.objection)
    examples.save(db, "standing", proposal.standings, revision)
    examples.save(db, "first_right", proposal.first_right, revision)
    corrections.follow_standings(db)
    models.publish(db, proposal.version, proposal.data)
    corrections.release(db, revision, proposal.threshold)
    return TrainingReport(TrainingOutcome.PUBLISHED, proposal.version.version)
