"""A child that the supervisor forks for another child, since a process with threads must not fork."""

import mmap
import time
from dataclasses import dataclass

import msgspec

from mailfilter.processes.children import Child
from mailfilter.processes.pool import ProcessPool
from mailfilter.processes.vitals import ANSWER

_ENDING_BYTES = 16 << 10


class Ending(msgspec.Struct, frozen=True):
    answer: str
    """What the child noted as its `ANSWER`. It is empty if the child was lost first."""
    cause: str
    stuck: bool
    blamed: bool
    """It was lost to a message that the next child will know to avoid."""
    seconds: float
    cpu_seconds: float


class ErrandRequest:
    """The shared memory through which one child asks for a run, and learns how it ended."""

    def __init__(self) -> None:
        self._numbers = memoryview(mmap.mmap(-1, 2 * 8)).cast("Q")  # whether one is open; the ending's length
        self._ending = mmap.mmap(-1, _ENDING_BYTES)

    @property
    def open(self) -> bool:
        return bool(self._numbers[0])

    @property
    def idle(self) -> bool:
        """Whether no run is asked for, and the last one's ending has been taken."""
        return not (self.open or self._numbers[1])

    def make(self) -> None:
        self._numbers[0] = 1

    def close(self, ending: Ending | None) -> None:
        data = msgspec.msgpack.encode(ending) if ending else b""
        self._ending[: len(data)] = data
        self._numbers[1] = len(data)
        self._numbers[0] = 0

    def take_ending(self) -> Ending | None:
        """How the last run ended, once it has. Each ending is given only once."""
        if self.open or not (length := self._numbers[1]):
            return None
        self._numbers[1] = 0
        return msgspec.msgpack.decode(self._ending[:length], type=Ending)


@dataclass(kw_only=True)
class Errand(ProcessPool):
    """Runs one child for each request that a child of `asker` makes, and ends it if that child goes."""

    asker: ProcessPool
    request: ErrandRequest
    _asked_by: Child | None = None

    def tend(self) -> None:
        if self._asked_by and self._asked_by.exit_code is not None:
            for child in self.children:
                child.stop()
                child.kill("the process that asked for it has gone")
            self.request.close(None)
        self._asked_by = next(iter(self.asker.children), None)
        super().tend()

    def trouble(self) -> str | None:
        """None, because the asker hears how each run ended, and reports what matters."""
        return None

    def _lacks_a_child(self) -> bool:
        return self.request.open and not self.children

    def _note_end(self, child: Child, blamed: bool) -> None:
        answer, seconds = child.vitals.text(ANSWER), time.monotonic() - child.started
        self.request.close(
            Ending(answer, child.cause, child.killed and not blamed, blamed, seconds, child.cpu_seconds)
        )
