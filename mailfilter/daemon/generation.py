"""One reading of the config and plugins, and the processes that run on it."""

import gc
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from mailfilter import frontends
from mailfilter.api.errors import ConfigError
from mailfilter.config import Config
from mailfilter.daemon import log, worker
from mailfilter.daemon.listeners import Listeners, address_of
from mailfilter.disk import make_folder
from mailfilter.metrics.exposition import Sheets
from mailfilter.processes.blame import Blame
from mailfilter.processes.pool import ProcessPool
from mailfilter.processes.vitals import MODEL, Vitals
from mailfilter.registry import Registry
from mailfilter.store.lesson import CLASSES

PART_GRACE = 2.0
"""Seconds past a part's own time limit after which its worker is killed."""
LEARNER_PATIENCE = 3


def prepare(load: Callable[[], Config]) -> tuple[Config, Registry]:
    """Read and check everything that the postmaster writes. Raises ConfigError."""
    config = load()
    registry = Registry.load(config.plugins)
    registry.check(config.ensemble)
    frontends.check(config)
    return config, registry


def _make_state(config: Config) -> None:
    """Before any port opens, so that whoever sees the daemon up can put mail into its folders."""
    try:
        make_folder(config.state)
    except OSError as error:
        raise ConfigError(f"cannot create {config.state}: {error.strerror} - at `state`") from error
    with suppress(OSError):  # a full disk must not keep mail from flowing
        for label in CLASSES:
            make_folder(config.state / label)


class Generation:
    def __init__(self, config: Config, registry: Registry, listeners: Listeners, sheets: Sheets) -> None:
        self.config = config
        _make_state(config)
        self.sockets = listeners.open(config)
        self.addresses = {name: address_of(listener) for name, listener in self.sockets.items()}
        self._registry = registry
        self._listeners = listeners
        self._blame = Blame()  # a new one, since a reload may have mended the part
        stuck, in_part = config.daemon.stuck_seconds, config.plugins.timeout + PART_GRACE
        count = config.daemon.workers if frontends.addresses(config) else 0
        self.workers = ProcessPool(
            "worker", count, self._work, sheets, max(stuck, in_part), in_part, self._blame
        )
        self.learner = ProcessPool("learner", 1, self._learn, sheets, LEARNER_PATIENCE * stuck)
        gc.unfreeze()  # forking froze the generations before this one
        gc.collect()

    def _work(self, vitals: Vitals) -> None:
        sockets = {name: listener for name, listener in self.sockets.items() if name != "metrics"}
        self._listeners.close_all_but(sockets)
        log.install(self.config.daemon.log_level)  # in a reload, the supervisor still has the old level
        worker.run(self.config, self._registry, sockets, vitals, self._blame)

    def _learn(self, vitals: Vitals) -> None:
        self._listeners.close_all_but({})
        from mailfilter.daemon import learner

        # It tells `status` where the metrics are, and systemd or port 0 may have chosen that.
        metrics = replace(self.config.metrics, listen=self.addresses["metrics"])
        learner.run(replace(self.config, metrics=metrics), self._registry, vitals.beat)

    def health(self) -> dict[str, Any]:
        """The workers that answer now, the model that the slowest of them has, and the learner."""
        workers = [child for child in self.workers.serving if child.silence < self.workers.part_seconds]
        return {
            "status": "ok" if (workers if self.workers.size else self.learner.serving) else "down",
            "workers": [child.pid for child in workers],
            "learner": next((child.pid for child in self.learner.serving), None),
            "model": min((child.vitals.text(MODEL) for child in workers), default="") or None,
            "listen": self.addresses,
        }
