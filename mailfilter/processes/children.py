"""Forking a child process, and seeing to it that nothing of it is left behind."""

import ctypes
import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from mailfilter.api.errors import MailfilterError, cause
from mailfilter.metrics.instruments import count_on
from mailfilter.metrics.sheet import Sheet
from mailfilter.processes.vitals import BEAT, FAILURE, PART_STARTED, Vitals, adopt

log = logging.getLogger(__name__)

SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}
_PR_SET_PDEATHSIG = 1


class Child:
    """Runs `body` in a fork that leads its own process group, and that dies with its parent.

    SIGTERM asks it to finish. Until `body` sets a handler, that ends it at once.
    The parent must have no threads: a lock that one of them held at the fork would stay locked in the child.

    A `foreground` child takes its parent's place in a command. It keeps the terminal and the signals, and
    it exits as the command would have, so whatever `body` raises is raised from here in the child.
    """

    def __init__(
        self, body: Callable[[Vitals], None], sheet: Sheet | None = None, *, foreground: bool = False
    ) -> None:
        self.vitals = Vitals()
        self.started = time.monotonic()
        self.stopping = False
        self.exit_code: int | None = None
        self.cpu_seconds = 0.0
        self._killed_for = ""
        parent = os.getpid()
        gc.freeze()  # a collection would otherwise copy every page that the two of us share
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)  # until the child has shed our handlers
        try:
            self.pid = os.fork()
            if self.pid == 0:
                _die_with(parent)
                adopt(self.vitals)
                if not foreground:
                    os._exit(self._live(body, sheet))
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        if self.pid == 0:
            body(self.vitals)
            sys.exit()

    def _live(self, body: Callable[[Vitals], None], sheet: Sheet | None) -> int:
        try:
            _detach()
            count_on(sheet or Sheet())  # on its parent's sheet, a new series would overwrite another
            body(self.vitals)
        except BaseException as error:
            self.vitals.note(FAILURE, cause(error))
            if not isinstance(error, MailfilterError | OSError):
                log.exception("unexpected error")
            return getattr(error, "exit_code", 1)
        return 0

    @property
    def ready(self) -> bool:
        return self.vitals.numbers[BEAT] > 0

    @property
    def silence(self) -> float:
        """Seconds since the last heartbeat."""
        since = self.vitals.numbers[BEAT] or self.started
        return time.monotonic() - since

    @property
    def time_in_part(self) -> float:
        """Seconds for which the part that is running has run, or zero."""
        started = self.vitals.numbers[PART_STARTED]
        return started and time.monotonic() - started

    def stop(self) -> None:
        if not self.stopping:
            self.stopping = True
            os.kill(self.pid, signal.SIGTERM)

    def kill(self, reason: str) -> None:
        self._killed_for = reason
        os.kill(self.pid, signal.SIGKILL)

    @property
    def killed(self) -> bool:
        return bool(self._killed_for)

    def ended(self, *, wait: bool = False) -> bool:
        """Reap the child if it has ended, and kill whatever it had started. Send it no signal afterwards."""
        if self.exit_code is None:
            pid, status, usage = os.wait4(self.pid, 0 if wait else os.WNOHANG)
            if pid:
                self.exit_code, self.cpu_seconds = os.waitstatus_to_exitcode(status), usage.ru_utime
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.pid, signal.SIGKILL)
        return self.exit_code is not None

    @property
    def how_it_ended(self) -> str:
        """This holds none of the child's own words, which may quote mail."""
        code = self.exit_code or 0
        return self._killed_for or (f"killed by signal {-code}" if code < 0 else f"exited with status {code}")

    @property
    def cause(self) -> str:
        """Why it ended."""
        return self._killed_for or self.vitals.text(FAILURE) or self.how_it_ended


def _die_with(parent: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # it died before the kernel was asked to end us with it
        os._exit(1)


def _detach() -> None:
    os.setpgid(0, 0)
    signal.set_wakeup_fd(-1)
    for number in SIGNALS:  # a hang-up or an interrupt is for the supervisor to act on
        signal.signal(number, signal.SIG_IGN if number in (signal.SIGHUP, signal.SIGINT) else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
