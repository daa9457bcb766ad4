"""Calling a part so that it is interrupted when overdue, timed, and known to the parent if it kills us."""

import signal
import weakref
from collections.abc import Callable, Container
from time import monotonic
from typing import Any

from mailfilter.api.errors import MailfilterError, cause
from mailfilter.mail.message import Message
from mailfilter.processes.killers import Killers
from mailfilter.processes.vitals import HEAD_BYTES, PART, PART_STARTED, Vitals, padded
from mailfilter.scoring.calls import PART_ERRORS, Deadline

PART_GRACE = 2.0
"""Seconds past a part's own time limit after which its process is killed."""
UNINTERRUPTIBLE = "a part could not be interrupted"
SKIPPED = "skipped: a process was lost while it ran on this message"


class Watch:
    """A `Call` for a child process. `timed` is told each part's name and the seconds that it took."""

    def __init__(self, vitals: Vitals, seconds: float, timed: Callable[[str, float], None]) -> None:
        self.skipping: Container[str] = ()
        """The parts that must not see the message in hand."""
        self._deadline = Deadline(seconds)
        self._vitals, self._numbers, self._texts = vitals, vitals.numbers, vitals.texts
        self._timed = timed
        self._names: dict[str, bytes] = {}
        self._in_hand: weakref.ref[Message] | None = None

    def take_up(self, message: Message, killers: Killers) -> None:
        """Tell the parent which message is in hand, and keep it from the parts that it is known to kill."""
        if self._in_hand and self._in_hand() is message:
            return
        self._in_hand = weakref.ref(message)
        head = bytes(message.raw[:HEAD_BYTES])
        self._vitals.note_message(head)
        self.skipping = killers.parts(head)

    def __call__(self, part: str, function: Callable[..., Any], /, *arguments: Any) -> Any:
        started = monotonic()
        try:
            return self.untimed(part, function, *arguments)
        finally:
            self._timed(part, monotonic() - started)

    def untimed(self, part: str, function: Callable[..., Any], /, *arguments: Any) -> Any:
        """For one step of a part that waits between its steps."""
        if part in self.skipping:
            raise MailfilterError(SKIPPED)
        self._texts[PART] = self._names.get(part) or self._names.setdefault(part, padded(part))
        self._numbers[PART_STARTED] = monotonic()
        try:
            return self._deadline(part, function, *arguments)
        except PART_ERRORS:
            raise
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and callable(signal.getsignal(signal.SIGINT)):
                raise  # in a command, the user may have raised it; in the daemon, only the part can have
            raise MailfilterError(cause(error)) from error
        finally:
            self._numbers[PART_STARTED] = 0.0
