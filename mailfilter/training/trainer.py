"""The trainer: a low-priority child process for each training, so that its memory goes back afterwards."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import ExitStack

from mailfilter.config import Config
from mailfilter.metrics.learning import RETRAININGS, TRAINING_SECONDS
from mailfilter.processes.errand import ErrandRequest
from mailfilter.processes.killers import MOST_IN_A_ROW
from mailfilter.processes.vitals import ANSWER, Vitals
from mailfilter.registry import Registry
from mailfilter.store import models
from mailfilter.store.models import TrainingOutcome
from mailfilter.store.node import Node
from mailfilter.training.retraining import retrain
from mailfilter.training.schedule import Schedule

_NOTHING_TO_DO = "nothing-to-do"
"""The trainer's answer when `mailfilter train` is doing the work, or has done it."""
_NICENESS = 10
_LEVELS = {TrainingOutcome.HELD: logging.WARNING, TrainingOutcome.FAILED: logging.ERROR}

log = logging.getLogger(__name__)


def run(config: Config, registry: Registry, vitals: Vitals) -> None:
    """Be the trainer: train once, and answer with the outcome."""
    vitals.beat()
    os.nice(_NICENESS)
    node, digest = Node(config, registry), registry.digest(config.ensemble)
    with node.database.lock("training", wait=False) as locked:
        if not locked or not _wanted(node.installer.update(), digest):
            vitals.note(ANSWER, _NOTHING_TO_DO)
            return
        outcome, detail = retrain(node, digest, lambda stage, done, total: vitals.beat())
    log.log(
        _LEVELS.get(outcome, logging.INFO), "training %s: %s", outcome, detail, extra={"outcome": outcome}
    )
    vitals.note(ANSWER, outcome)


def _wanted(site: models.Site, digest: str) -> str | None:
    attempt = site.attempt(digest)
    return attempt if site.revision and not site.rolled_back and attempt != site.attempted else None


class Trainings:
    """The learner's side: it asks the supervisor for a trainer, on the node that holds the `leader` lock."""

    def __init__(self, node: Node, request: ErrandRequest) -> None:
        self._node, self._request = node, request
        self._digest = node.registry.digest(node.config.ensemble)
        self._schedule = Schedule(node.config.learning)
        self._leadership = ExitStack()
        self._leading: Callable[[], bool] | None = None
        self._killers_in_a_row = 0

    def consider(self, site: models.Site) -> None:
        """Ask for a training if one is due and it is this node's turn."""
        if self._request.idle:
            due = self._schedule.due(_wanted(site, self._digest), time.monotonic())
            if self._leads() and due:
                self._request.make()

    def mind(self) -> None:
        """Note the end of a training, if one has ended."""
        ending = self._request.take_ending()
        if ending is None or ending.answer == _NOTHING_TO_DO:
            return
        outcome = TrainingOutcome(ending.answer or TrainingOutcome.FAILED)
        RETRAININGS.labels(outcome.value).inc()
        TRAINING_SECONDS.labels().set(ending.seconds)
        self._killers_in_a_row = self._killers_in_a_row + 1 if ending.blamed else 0
        if not 0 < self._killers_in_a_row < MOST_IN_A_ROW:  # else the next one can do without that message
            failed = outcome is TrainingOutcome.FAILED
            self._schedule.finished(time.monotonic(), ending.cpu_seconds, failed=failed)
        if not ending.answer:
            detail = "the trainer was stuck" if ending.stuck else f"the trainer was lost: {ending.cause}"
            log.error("training failed: %s", detail)
            with self._node.database.write() as db:
                models.note(db, TrainingOutcome.FAILED, detail, None)

    def close(self) -> None:
        self._leadership.close()

    def _leads(self) -> bool:
        if not (self._leading and self._leading()):
            self._leadership.close()
            self._leading = None
            self._leading = self._leadership.enter_context(self._node.database.lock("leader", wait=False))
            if self._leading:
                log.info("this node trains")
            else:
                self._leadership.close()
        return self._leading is not None
