"""The trainer: a low-priority child process for each training, so that its memory goes back afterwards."""

import logging
import mmap
import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack

from mailfilter.api.errors import cause
from mailfilter.metrics.learning import RETRAININGS, TRAINING_SECONDS
from mailfilter.processes.orphan import die_with_parent
from mailfilter.store import models
from mailfilter.store.models import TrainingOutcome
from mailfilter.store.node import Node
from mailfilter.training.retraining import DIED, retrain
from mailfilter.training.schedule import Schedule

_NOTHING_TO_DO = 100
"""`mailfilter train` is doing the work, or has done it."""
_EXIT_CODES = {outcome: 101 + number for number, outcome in enumerate(TrainingOutcome)}
_NICENESS = 10

log = logging.getLogger(__name__)


class Trainer:
    """Starts and minds the child on whichever node holds the `leader` lock."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._digest = node.registry.digest(node.config.ensemble)
        self._schedule = Schedule(node.config.learning)
        self._leadership = ExitStack()
        self._leading: Callable[[], bool] | None = None
        self._child: int | None = None
        self._started = 0.0
        self._progress = memoryview(mmap.mmap(-1, 8)).cast("d")

    def consider(self, site: models.Site) -> None:
        """Start a training if one is due and it is this node's turn."""
        if self._child is None:
            due = self._schedule.due(self._wanted(site), time.monotonic())
            if self._leads() and due:
                self._start()

    def mind(self) -> None:
        """Note the end of a child, and end one that is stuck."""
        if self._child is None:
            return
        if stuck := time.monotonic() - self._progress[0] > self._node.config.learning.stall_seconds:
            os.kill(self._child, signal.SIGKILL)
        pid, status, usage = os.wait4(self._child, 0 if stuck else os.WNOHANG)
        if not pid:
            return
        self._child, now, code = None, time.monotonic(), os.waitstatus_to_exitcode(status)
        if code == _NOTHING_TO_DO:
            return
        outcome = next((each for each in TrainingOutcome if _EXIT_CODES[each] == code), None)
        RETRAININGS.labels((outcome or TrainingOutcome.FAILED).value).inc()
        TRAINING_SECONDS.labels().set(now - self._started)
        self._schedule.finished(now, usage.ru_utime, failed=outcome in (None, TrainingOutcome.FAILED))
        if outcome is None:
            how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
            detail = DIED + ("was stuck" if stuck else how)
            log.error("training failed: %s", detail)
            with self._node.database.write() as db:
                models.note(db, TrainingOutcome.FAILED, detail, None)

    def close(self) -> None:
        if self._child is not None:
            os.kill(self._child, signal.SIGKILL)
            os.waitpid(self._child, 0)
        self._leadership.close()

    def _wanted(self, site: models.Site) -> str | None:
        attempt = site.attempt(self._digest)
        return attempt if site.revision and not site.rolled_back and attempt != site.attempted else None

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

    def _start(self) -> None:
        self._node.database.close()
        self._started = self._progress[0] = time.monotonic()
        parent = os.getpid()
        if child := os.fork():
            self._child = child
            return
        code = _EXIT_CODES[TrainingOutcome.FAILED]
        try:
            die_with_parent(parent)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.nice(_NICENESS)
            code = self._train(Node(self._node.config, self._node.registry))
        except BaseException as error:
            log.error("training failed: %s", cause(error))
        finally:
            os._exit(code)

    def _train(self, node: Node) -> int:
        """In the child. Returns its exit code."""
        with node.database.lock("training", wait=False) as locked:
            if not locked or not self._wanted(node.installer.update()):
                return _NOTHING_TO_DO
            outcome, detail = retrain(node, self._digest, self._beat)
        level = {TrainingOutcome.HELD: logging.WARNING, TrainingOutcome.FAILED: logging.ERROR}.get(
            outcome, logging.INFO
        )
        log.log(level, "training %s: %s", outcome, detail, extra={"outcome": outcome})
        return _EXIT_CODES[outcome]

    def _beat(self, stage: str, done: int, total: int | None) -> None:
        self._progress[0] = time.monotonic()
