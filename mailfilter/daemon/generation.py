"""One reading of the config and plugins, and the processes that run on it."""

import gc
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from mailfilter import frontends
from mailfilter.api.errors import ConfigError
from mailfilter.config import Config
from mailfilter.daemon import log, log_outlet, worker
from mailfilter.daemon.health import Health, Status
from mailfilter.daemon.listeners import Listeners, address_of
from mailfilter.disk import make_folder
from mailfilter.mail.charsets import as_text
from mailfilter.mail.domains import registered_domain
from mailfilter.metrics.exposition import Sheets
from mailfilter.pipeline import checks
from mailfilter.processes import troubles
from mailfilter.processes.errand import Errand, ErrandRequest
from mailfilter.processes.killers import killers_of
from mailfilter.processes.pool import ProcessPool
from mailfilter.processes.vitals import MODEL, Vitals
from mailfilter.processes.watch import PART_GRACE
from mailfilter.registry import Registry
from mailfilter.store.lesson import CLASSES

PATIENCE = 3
"""Mail waits only for workers, so any other process may be silent for this many times `stuck_seconds`."""
WORKER_QUIET_SECONDS = 3.0

Server = Callable[[Config, Registry, socket.socket, Callable[[], None]], None]
"""Serves a listener until SIGTERM. It calls its last argument when it is ready, and every second after."""


def prepare(load: Callable[[], Config]) -> tuple[Config, Registry]:
    """Read and check everything that the postmaster writes. Raises ConfigError."""
    config = load()
    registry = Registry.load(config.plugins)
    registry.check(config.ensemble)
    frontends.check(config)
    checks.verify(config, registry)
    _load_what_is_shared()
    return config, registry


def _load_what_is_shared() -> None:
    """These load on first use, which would cost each process the memory, and some message the wait."""
    registered_domain("example.org")
    as_text(b"\xff")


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
    """Each of `servers` gets a process of its own, if the config has a listener of the same name."""

    def __init__(
        self,
        config: Config,
        registry: Registry,
        listeners: Listeners,
        sheets: Sheets,
        servers: Mapping[str, Server],
    ) -> None:
        self.config = config
        _make_state(config)
        self.sockets = listeners.open(config)
        self.addresses = {name: address_of(listener) for name, listener in self.sockets.items()}
        self.registry, self._listeners, self._sheets = registry, listeners, sheets
        self._killers = killers_of(config.state)
        self._killers.clear()  # a reload or an upgrade may have mended the part
        self._training = ErrandRequest()
        self._in_part = config.plugins.timeout + PART_GRACE
        count = config.daemon.workers if frontends.addresses(config) else 0
        stuck = max(config.daemon.stuck_seconds, self._in_part)
        self.workers = ProcessPool(
            "worker", count, self._work, sheets, stuck, self._in_part, self._killers, WORKER_QUIET_SECONDS
        )
        self._learner = self._one("learner", self._learn)
        self._trainer = Errand(
            "trainer",
            1,
            self._train,
            sheets,
            config.learning.stall_seconds,
            self._in_part,
            self._killers,
            asker=self._learner,
            request=self._training,
        )
        self.services: list[ProcessPool] = [
            self._learner,
            self._trainer,
            *(
                self._one(name, partial(self._serve, name, servers[name]))
                for name in servers.keys() & self.sockets
            ),
        ]
        """All but the workers. Each starts once the workers are ready and its forerunner has ended."""
        gc.unfreeze()  # each fork froze our objects, so earlier configs and models could not be freed
        gc.collect()

    def _one(self, role: str, body: Callable[[Vitals], None]) -> ProcessPool:
        stuck = max(PATIENCE * self.config.daemon.stuck_seconds, self._in_part)
        return ProcessPool(role, 1, body, self._sheets, stuck, self._in_part, self._killers)

    def _work(self, vitals: Vitals) -> None:
        sockets = {name: self.sockets[name] for name in frontends.addresses(self.config)}
        self._listeners.close_all_but(sockets)
        log.install(self.config.daemon.log_level)  # in a reload, the supervisor still has the old level
        worker.run(self.config, self.registry, sockets, vitals, self._listeners.handover)

    def _learn(self, vitals: Vitals) -> None:
        self._listeners.close_all_but({})
        from mailfilter.daemon import learner

        learner.run(self.config, self.registry, vitals.beat, self._training)

    def _train(self, vitals: Vitals) -> None:
        self._listeners.close_all_but({})
        from mailfilter.training import trainer

        trainer.run(self.config, self.registry, vitals)

    def _serve(self, name: str, server: Server, vitals: Vitals) -> None:
        self._listeners.close_all_but({name: self.sockets[name]})
        server(self.config, self.registry, self.sockets[name], vitals.beat)

    def troubles(self) -> dict[str, str]:
        """What the children report, and what the supervisor can see of them."""
        found = {}
        if not all(child.vitals.text(MODEL) for child in self.workers.serving):
            found["model"] = "none is loaded, so mail passes as unscanned"
        if log_outlet.dropping():
            found["log"] = "it cannot be written, or its reader has stalled, so lines are dropped"
        for pool in (self.workers, *self.services):
            for child in pool.children:
                found |= troubles.reported_by(child.vitals)
            if sentence := pool.trouble():
                found[pool.role] = sentence
        return found

    def health(self, found: dict[str, str]) -> Health:
        workers = self.workers.answering
        up = workers if self.workers.size else self._learner.answering
        return Health(
            status=Status.DOWN if not up else Status.DEGRADED if found else Status.OK,
            workers=[child.pid for child in workers],
            learner=next((child.pid for child in self._learner.serving), None),
            trainer=next((child.pid for child in self._trainer.serving), None),
            model=min((child.vitals.text(MODEL) for child in workers), default="") or None,
            listen={name: str(address) for name, address in self.addresses.items()},
            troubles=found,
        )
