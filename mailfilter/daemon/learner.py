"""The daemon's learner process: it reads the folders and the label queue, and has models trained."""

import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from itertools import chain

from mailfilter import disk
from mailfilter.api.errors import MailfilterError, cause
from mailfilter.config import Config
from mailfilter.delivery.copies import Copies
from mailfilter.labels import label_queue, label_socket
from mailfilter.labels.intake import Intake
from mailfilter.labels.reading import FolderReader
from mailfilter.labels.sender_upkeep import SenderUpkeep
from mailfilter.metrics.learning import LAST_PASS, QUEUED, QUEUED_BY_FORMER_NAME, STORE_UP
from mailfilter.processes import troubles
from mailfilter.processes.errand import ErrandRequest
from mailfilter.registry import Registry
from mailfilter.scoring.published import model_file
from mailfilter.store import bounds, history
from mailfilter.store.errors import StoreError
from mailfilter.store.models import Site, TrainingOutcome
from mailfilter.store.node import Node
from mailfilter.training import gauges
from mailfilter.training.overview import overview
from mailfilter.training.trainer import Trainings

_TICK = 0.1
_POLL_SECONDS = 0.5
_RETRY_SECONDS = 1.0
_HISTORY_SECONDS = 1.0
_TIDY_SECONDS = 60.0

log = logging.getLogger(__name__)


def run(config: Config, registry: Registry, heartbeat: Callable[[], None], training: ErrandRequest) -> None:
    """Learn until SIGTERM ends the process. Trouble with the store or the disk is logged and outlasted."""
    heartbeat()
    # Any step can be dropped and done again, and unwinding could wait for ever on a stalled database.
    signal.signal(signal.SIGTERM, lambda number, frame: os._exit(0))
    with ExitStack() as stack:
        node = Node(config, registry)
        if config.learning.socket:
            try:
                stack.enter_context(label_socket.listening(config, config.learning.socket))
            except MailfilterError as error:
                log.error("%s", error)
                troubles.report("label-socket", str(error))
        learner = stack.enter_context(closing(Learner(node, heartbeat, training)))
        trouble = None
        while True:
            heartbeat()
            try:
                learner.step()
            except (StoreError, OSError) as error:
                if trouble != (trouble := cause(error)):
                    log.error("learning is paused: %s", trouble)
                    why = error.strerror if isinstance(error, OSError) else trouble  # a path may name a user
                    troubles.report("store", f"learning is paused: {why}")
            else:
                if trouble:
                    log.info("learning has resumed")
                    troubles.clear("store")
                trouble = None
                LAST_PASS.labels().set(time.time())
            STORE_UP.labels().set(trouble is None)
            time.sleep(_RETRY_SECONDS if trouble else _TICK)


class Learner:
    def __init__(self, node: Node, heartbeat: Callable[[], None], training: ErrandRequest) -> None:
        self._node, self._heartbeat = node, heartbeat
        enabled = node.config.learning.enabled
        self._reader = FolderReader(node, self._while_reading) if enabled else None
        self._trainer = Trainings(node, training) if enabled else None
        self._senders = SenderUpkeep(node.config, node.database)
        self._shown: Site | None = None
        self._next_poll = self._next_tidy = self._next_history = 0.0

    def step(self) -> None:
        if self._trainer:
            self._trainer.mind()
        self._drain_queue()
        self._take_history()
        read = self._reader is not None and self._reader.step()
        if read or time.monotonic() >= self._next_poll:
            site = self._follow_store(changed=read)
            if self._trainer:
                self._trainer.consider(site)
        if time.monotonic() >= self._next_tidy:
            self._tidy()

    def close(self) -> None:
        for part in (self._trainer, self._reader):
            if part:
                part.close()

    def _while_reading(self, stage: str, done: int, total: int | None) -> None:
        """A large drop takes a while, and must not hold up submissions or what other nodes publish."""
        self._heartbeat()
        if time.monotonic() >= self._next_poll + _POLL_SECONDS:
            self._drain_queue()
            self._take_history()
            self._follow_store(changed=False)

    def _drain_queue(self) -> None:
        queued = len(label_queue.waiting(self._node.config))
        QUEUED.labels().set(queued)
        QUEUED_BY_FORMER_NAME.labels().set(queued)
        if queued:
            for _ in Intake(self._node).drain_queue():
                self._heartbeat()

    def _take_history(self) -> None:
        if time.monotonic() >= self._next_history:
            for _ in history.take_queue(self._node.config, self._node.database):
                self._heartbeat()
                self._senders.hurry()
            self._next_history = time.monotonic() + _HISTORY_SECONDS
        self._senders.step()

    def _follow_store(self, *, changed: bool) -> Site:
        site = self._node.installer.update()
        if changed or site != self._shown:
            gauges.show(overview(self._node.config, self._node.database))
            if site.outcome == TrainingOutcome.FAILED:  # the cause may quote mail, so it is not given here
                troubles.report("training", "the last one failed; `mailfilter status` says why")
            else:
                troubles.clear("training")
            self._shown = site
            self._node.live()  # lets go of the old model's file
        self._next_poll = time.monotonic() + _POLL_SECONDS
        return site

    def _tidy(self) -> None:
        config = self._node.config
        disk.remove_drafts(model_file(config.state).parent)
        disk.remove_drafts(label_queue.queue_folder(config))
        for _ in chain(Copies(config).expire(), history.expire(config, self._node.database)):
            self._heartbeat()
        if self._trainer:
            bounds.enforce(self._node.database, config)
        self._next_tidy = time.monotonic() + _TIDY_SECONDS
