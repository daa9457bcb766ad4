"""The parent of all: it has no threads and touches no mail, so it can always fork a replacement."""

import logging
import os
import resource
import select
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from mailfilter.api.errors import ConfigError, MailfilterError, cause
from mailfilter.config import Config
from mailfilter.daemon import log_outlet, systemd
from mailfilter.daemon.announcement import announced
from mailfilter.daemon.exporter import Exporter
from mailfilter.daemon.generation import Generation, Server, prepare
from mailfilter.daemon.health import Health, Status
from mailfilter.daemon.listeners import Listeners
from mailfilter.daemon.log import install, write
from mailfilter.metrics.daemon import PROCESSES, RELOAD_FAILED, RELOADS, STARTED, TROUBLE
from mailfilter.metrics.exposition import Sheets
from mailfilter.processes.children import SIGNALS, Child
from mailfilter.processes.pool import ProcessPool
from mailfilter.processes.vitals import Vitals

log = logging.getLogger(__name__)

TICK, QUICK_TICK = 0.25, 0.01


class Supervisor:
    """A reload has three steps, and mail flows on the old config until the last.

    A throwaway child tries the config and plugins, since a plugin may hang or exit on import. Workers
    start on them. Once all are ready, the old workers drain and the learner starts afresh.
    """

    def __init__(
        self, load: Callable[[], Config], config_file: Path | None, servers: Mapping[str, Server]
    ) -> None:
        self._load, self._config_file, self._servers = load, config_file, servers
        self._announcement = ExitStack()
        self._systemd = systemd.Notifier()
        activated = systemd.activated_sockets()
        config, registry = prepare(load)
        self._signals = _catch_signals()  # only now, so that a plugin that hangs on import can be interrupted
        log_outlet.never_wait()
        install(config.daemon.log_level)
        self._listeners = Listeners()
        self._listeners.adopt(config, activated)
        self._sheets = Sheets()
        self._exporter = Exporter(self._sheets, self._health, self._listeners)
        self._current = Generation(config, registry, self._listeners, self._sheets, servers)
        self._incoming: Generation | None = self._current
        self._trial: Child | None = None
        self._draining: list[ProcessPool] = []
        self._reload_wanted = self._stopping = False

    def run(self) -> None:
        """Serve until told to stop. Raises MailfilterError if the workers cannot start."""
        with suppress(ValueError, OSError):  # some systems have no finite hard limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        STARTED.set(time.time())
        while not self._stopping or self._draining:
            self._tend()
            self._wait()
        log.info("stopped")

    def _tend(self) -> None:
        for pool in self._draining:
            pool.tend()
        self._draining = [pool for pool in self._draining if pool.children]
        if not self._stopping:
            self._current.workers.tend()
            self._advance()
            for pool in self._current.services if self._incoming is not self._current else ():
                if all(old.role != pool.role for old in self._draining):
                    pool.tend()
        for pool in (self._current.workers, *self._current.services):
            PROCESSES.labels(pool.role).set(len(pool.serving))
        if log_outlet.recovered():
            write("warning", "log lines were dropped", {})
        troubles = self._health().troubles
        for name in {*troubles, *(name for (name,) in TROUBLE.series)}:
            TROUBLE.labels(name).set(name in troubles)
        self._exporter.tend()
        self._systemd.feed_watchdog()

    def _wait(self) -> None:
        metrics = self._current.sockets["metrics"]
        hurried = self._incoming or (self._stopping and not self._draining)
        readable, _, _ = select.select(
            [self._signals, metrics.fileno()], [], [], QUICK_TICK if hurried else TICK
        )
        if self._signals in readable:
            for number in os.read(self._signals, 256):
                self._reload_wanted |= number == signal.SIGHUP
                if number in (signal.SIGTERM, signal.SIGINT):
                    self._stop()
        elif readable:
            self._exporter.accept(metrics)

    def _advance(self) -> None:
        """Take the start or a reload one step on."""
        try:
            if self._incoming:
                self._await_workers(self._incoming)
            elif self._trial:
                self._await_trial(self._trial)
            elif self._reload_wanted:
                self._reload_wanted = False
                self._systemd.reloading()
                self._trial = Child(self._try_config)
        except Exception as error:
            if self._incoming is self._current:
                raise
            self._abandon_reload()
            self._reloaded(f"reload refused, the old config stays: {cause(error)}")
            log.error("reload refused", extra={"cause": cause(error)})

    def _try_config(self, vitals: Vitals) -> None:
        self._listeners.close_all_but({})
        prepare(self._load)
        vitals.beat()

    def _await_trial(self, trial: Child) -> None:
        if not trial.ended():
            if trial.silence > self._current.config.daemon.stuck_seconds:
                trial.kill("loading the plugins takes too long")
            return
        self._trial = None
        if not trial.ready:
            explained = trial.killed or trial.exit_code == ConfigError.exit_code
            raise ConfigError(trial.cause if explained else f"loading the plugins failed: {trial.cause}")
        config, registry = prepare(self._load)
        registry = registry.succeeding(self._current.registry)
        self._incoming = Generation(config, registry, self._listeners, self._sheets, self._servers)

    def _await_workers(self, incoming: Generation) -> None:
        incoming.workers.tend()
        if failed := incoming.workers.failed_start:
            raise (ConfigError if failed.exit_code == ConfigError.exit_code else MailfilterError)(
                failed.cause
            )
        if len(incoming.workers.serving) < incoming.workers.size:
            return
        old, self._current, self._incoming = self._current, incoming, None
        self._listeners.handover.open = "milter" in incoming.sockets
        with self._announcement.pop_all():  # the old one ends only once the new one stands
            metrics = incoming.addresses["metrics"]
            self._announcement.enter_context(announced(incoming.config, self._config_file, metrics))
        if old is incoming:
            self._systemd.notify("READY=1")
        else:
            self._drain(old.workers)
            for pool in old.services:
                self._drain(pool, pool.stuck_seconds)
            self._listeners.close_all_but(incoming.sockets)
            install(incoming.config.daemon.log_level)
            self._reloaded(refusal="")
        about = {"pid": os.getpid(), "workers": incoming.workers.size, "state": incoming.config.state}
        write("info", "ready" if old is incoming else "reloaded", incoming.addresses | about)  # at any level

    def _reloaded(self, refusal: str) -> None:
        RELOADS.labels("failed" if refusal else "ok").inc()
        RELOAD_FAILED.set(bool(refusal))
        self._systemd.notify("READY=1", f"STATUS={refusal}")

    def _abandon_reload(self) -> None:
        if self._incoming and self._incoming is not self._current:
            self._drain(self._incoming.workers)
        self._incoming = None
        self._listeners.close_all_but(self._current.sockets)

    def _drain(self, pool: ProcessPool, seconds: float = float("inf")) -> None:
        pool.stop(seconds)
        self._draining.append(pool)

    def _stop(self) -> None:
        """The first signal drains; a second does not wait."""
        seconds = 0.0 if self._stopping else self._current.config.daemon.drain_seconds
        if not self._stopping:
            self._stopping = True
            self._listeners.handover.open = False
            log.info("stopping")
            self._systemd.notify("STOPPING=1")
            self._abandon_reload()
            self._listeners.close_all_but({"metrics": self._current.sockets["metrics"]})
            self._draining += [self._current.workers, *self._current.services]
        for pool in self._draining:
            pool.stop(seconds)

    def _health(self) -> Health:
        health = self._current.health(self._current.troubles())
        return replace(health, status=Status.STOPPING) if self._stopping else health


def _catch_signals() -> int:
    """A descriptor that yields each signal's number, so that the loop handles it in its own time."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in SIGNALS:
        signal.signal(number, lambda *_: None)
    return reader
