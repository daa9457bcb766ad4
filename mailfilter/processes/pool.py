"""Keeping a number of like children running."""

import logging
import math
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from mailfilter.api.errors import cause
from mailfilter.metrics.daemon import RESTARTS
from mailfilter.metrics.exposition import Sheets
from mailfilter.metrics.sheet import Sheet
from mailfilter.processes.backoff import Backoff
from mailfilter.processes.children import Child
from mailfilter.processes.killers import Killers
from mailfilter.processes.vitals import Vitals
from mailfilter.processes.watch import UNINTERRUPTIBLE

log = logging.getLogger(__name__)

SETTLED_SECONDS = 10.0
"""A child that has lived this long is not part of a run of failures."""


@dataclass
class ProcessPool:
    """Replaces children that die or get stuck, and notes which part they were in."""

    role: str
    size: int
    body: Callable[[Vitals], None]
    sheets: Sheets
    stuck_seconds: float
    part_seconds: float = math.inf
    killers: Killers | None = None
    quiet_seconds: float = 10.0
    """A child that is silent for longer counts as not answering, although it is not yet replaced."""
    children: dict[Child, Sheet] = field(default_factory=dict)
    failed_start: Child | None = None
    """The last child that ended before it was ready."""
    _deadline: float | None = None
    _losses: int = 0
    """How many children were lost since one last settled."""
    _last_cause: str = ""
    _pause: Backoff = field(default_factory=lambda: Backoff(first=0.25, longest=30))

    @property
    def serving(self) -> list[Child]:
        return [child for child in self.children if child.ready and not child.stopping]

    @property
    def answering(self) -> list[Child]:
        return [child for child in self.serving if child.silence < self.quiet_seconds]

    def trouble(self) -> str | None:
        """What is wrong with the children, if anything is. A single loss is mended too soon to count."""
        if self._losses > self.size:
            return f"{self._losses} in a row were lost; the last: {self._last_cause}"
        if silent := sum(child.silence >= self.quiet_seconds for child in self.children):
            return f"{silent} of {self.size} gave no sign of life for {self.quiet_seconds:g} s"
        return None

    def tend(self) -> None:
        for child in list(self.children):
            if child.ended():
                self._bury(child)
            elif not child.killed and (fault := self._fault(child)):
                self._accuse(child)  # first, for a sender that retries at once
                child.kill(fault)
        now = time.monotonic()
        if sum(now - child.started > SETTLED_SECONDS for child in self.answering) == self.size:
            self._losses = 0
        while self._deadline is None and self._lacks_a_child() and self._pause.over:
            self._start()

    def stop(self, seconds: float = math.inf) -> None:
        """Ask the children to finish, and kill those that have not within `seconds`."""
        self._deadline = min(time.monotonic() + seconds, self._deadline or math.inf)
        for child in self.children:
            child.stop()

    def _lacks_a_child(self) -> bool:
        return len(self.children) < self.size

    def _start(self) -> None:
        sheet = self.sheets.open()
        try:
            self.children[Child(self.body, sheet)] = sheet
        except OSError as error:
            self.sheets.retire(sheet)
            log.error(f"cannot start a {self.role}", extra={"cause": cause(error)})
            self._losses, self._last_cause = self._losses + 1, cause(error)
            self._pause.lengthen()

    def _fault(self, child: Child) -> str | None:
        if child.time_in_part > self.part_seconds:
            return UNINTERRUPTIBLE
        if child.silence > self.stuck_seconds:
            return f"no sign of life for {self.stuck_seconds:g} s"
        if self._deadline is not None and time.monotonic() > self._deadline:
            return "still busy when the time to drain ran out"
        return None

    def _accuse(self, child: Child) -> str | None:
        return None if self.killers is None else self.killers.accuse(child)

    def _bury(self, child: Child) -> None:
        self.sheets.retire(self.children.pop(child))
        if not child.stopping:
            self._note_end(child, blamed=self._accuse(child) is not None)
        elif child.ready and child.exit_code not in (0, -signal.SIGTERM):
            self._accuse(child)
            self._log_loss(child)

    def _log_loss(self, child: Child) -> None:
        about = {"pid": child.pid, "cause": child.cause, "part": child.vitals.running_part}
        log.error(f"{self.role} lost", extra=about)

    def _note_end(self, child: Child, blamed: bool) -> None:
        """Note the end of a child that was not asked to stop."""
        self._log_loss(child)
        self._losses, self._last_cause = self._losses + 1, child.how_it_ended
        RESTARTS.labels(self.role, "stuck" if child.killed else "died").inc()
        if not child.ready:
            self.failed_start = child
        # Mail waits for a worker, so only one that cannot even start is made to wait its turn.
        settled = time.monotonic() - child.started > SETTLED_SECONDS
        if child.ready and (self.role == "worker" or blamed or settled):
            self._pause.reset()
        else:
            self._pause.lengthen()
