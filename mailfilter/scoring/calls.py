"""Calling a part so that it can be bounded, timed and blamed."""

import atexit
import signal
from collections.abc import Callable
from time import monotonic
from types import FrameType
from typing import Any, Protocol

_AGAIN_SECONDS = 0.05


class Call(Protocol):
    """Runs `function` on behalf of the named part. Whatever it raises is that part's failure."""

    def __call__(self, part: str, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


class Overdue(BaseException):
    """Raised inside a part that ran too long. It is no Exception, so `except Exception` lets it through."""


PART_ERRORS = (Exception, Overdue, SystemExit)


def direct(part: str, function: Callable[..., Any], /, *arguments: Any) -> Any:
    return function(*arguments)


class Deadline:
    """A Call that interrupts a part after `seconds`. It owns SIGALRM, so it runs in the main thread only.

    The timer is left running between calls, which saves two system calls on each.
    """

    def __init__(self, seconds: float, started: "memoryview[float] | None" = None) -> None:
        self._seconds = seconds
        self._started = started or [0.0]
        """One number: when the running part began, or zero."""
        self._armed = False
        # Python restores SIGALRM's default action as it exits, and that would kill the process.
        atexit.register(signal.setitimer, signal.ITIMER_REAL, 0)

    def __call__(self, part: str, function: Callable[..., Any], /, *arguments: Any) -> Any:
        try:
            self._started[0] = monotonic()
            if not self._armed:
                self._arm()
            return function(*arguments)
        finally:
            self._started[0] = 0.0

    def _arm(self) -> None:
        self._armed = True
        signal.signal(signal.SIGALRM, self._ring)
        signal.setitimer(signal.ITIMER_REAL, self._seconds)

    def _ring(self, number: int, frame: FrameType | None) -> None:
        if not self._started[0]:
            self._armed = False
            return
        left = self._started[0] + self._seconds - monotonic()
        signal.setitimer(signal.ITIMER_REAL, left if left > 0 else _AGAIN_SECONDS)
        if left <= 0:
            raise Overdue(f"took more than {self._seconds:g} s")
