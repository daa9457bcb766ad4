"""Training, overruling the guard, and going back to an earlier model."""

from mailfilter.api.progress import Progress
from mailfilter.labels.reading import read_everything
from mailfilter.store import models
from mailfilter.store.node import Node
from mailfilter.training.retraining import TrainingReport, retrain


def train_now(node: Node, progress: Progress, *, force: bool = False) -> TrainingReport:
    """Read the watched folders and train in this process. `force` overrules the guard and a rollback."""
    node.registry.check(node.config.ensemble)
    if node.config.learning.enabled:
        node.parsed = set()  # so that the training need not try them again
        read_everything(node, progress)
    with node.database.lock("training", wait=True):
        return retrain(node, node.registry.digest(node.config.ensemble), progress, force=force)


def kept_models(node: Node) -> list[models.Version]:
    """The live model, then those that a rollback can go back to."""
    with node.database.read() as db:
        return models.versions(db)


def publish_held(node: Node) -> None:
    """Have the daemon do what `train --force` does. This returns at once, and the training follows."""
    with node.database.write() as db:
        models.force_next(db)


def roll_back(node: Node) -> str:
    """Go back one model, clear the corrections, and stop training. Returns the version that is now live."""
    with node.database.write() as db:
        earlier = models.roll_back(db).version
        node.installer.try_out(models.data(db, earlier))
    node.installer.update()
    return earlier


def resume_training(node: Node) -> bool:
    """End the hold that a rollback put on training. Returns False if there was none."""
    with node.database.write() as db:
        return models.release(db)
