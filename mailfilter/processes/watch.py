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


class Watch(Deadline):
    """A `Call` for a child process. `timed` is told each part's name and the seconds that it took."""

    def __init__(self, vitals: Vitals, seconds: float, timed: Callable[[str, float], None]) -> None:
        super().__init__(seconds, vitals.numbers[PART_STARTED : PART_STARTED + 1])
        self.skipping: Container[str] = ()
        """The parts that must not see the message in hand."""
        self._vitals, self._texts = vitals, vitals.texts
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

    def __call__(
        self, part: str, function: Callable[..., Any], /, *arguments: Any, timed: bool = True
    ) -> Any:
        """One step of a part that waits between its steps is not `timed`."""
        if part in self.skipping:
            raise MailfilterError(SKIPPED)
        self._texts[PART] = self._names.get(part) or self._names.setdefault(part, padded(part))
        began = monotonic()
        try:
            self._started[0] = began
            if not self._armed:
                self._arm()
            return function(*arguments)
        except PART_ERRORS:
            raise
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and callable(signal.getsignal(signal.SIGINT)):
                raise  # in a command, the user may have raised it; in the daemon, only the part can have
            raise MailfilterError(cause(error)) from error
        finally:
            self._started[0] = 0.0
            if timed:
                self._timed(part, monotonic() - began)
