"""Running a command in a child, so that it goes on although a message kills or hangs that process."""

import functools
import io
import mmap
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mailfilter.api.errors import MailfilterError
from mailfilter.cli.options import Settings, with_settings
from mailfilter.cli.terminal import warn
from mailfilter.config import Config
from mailfilter.processes import attempts
from mailfilter.processes.children import Child
from mailfilter.processes.killers import MOST_IN_A_ROW, killers_of
from mailfilter.processes.vitals import Vitals
from mailfilter.processes.watch import PART_GRACE, UNINTERRUPTIBLE

TICK = 0.25


def surviving(function: Callable[..., None]) -> Callable[..., None]:
    """For a command that reads mail but no store. Add `--config` and `--state`, and pass it the config."""

    @with_settings
    @functools.wraps(function)
    def wrapper(settings: Settings, **arguments: Any) -> None:
        config = settings.load()
        survive(config, lambda: function(config, **arguments))

    return wrapper


def survive(config: Config, work: Callable[[], None]) -> None:
    """Do the rest of a command, and start it again whenever a message turns out to be a killer.

    So `work` must be safe to repeat. What it has printed already is not printed twice.
    """
    context = click.get_current_context()
    if not context.obj:  # some other program has called the command, in a process that is not ours to fork
        attempts.begin(config)
        return work()
    killers, printed = killers_of(config.state), memoryview(mmap.mmap(-1, 2 * 8)).cast("Q")

    def body(vitals: Vitals) -> None:
        attempts.begin(config)
        if out := sys.stdout:
            buffer = io.BufferedWriter(_Resumed(out.fileno(), printed))
            sys.stdout = io.TextIOWrapper(buffer, out.encoding, out.errors, line_buffering=out.isatty())
        work()

    for _ in range(MOST_IN_A_ROW):
        child = Child(body, foreground=True)
        _await(child, config.plugins.timeout + PART_GRACE)
        if (part := killers.accuse(child)) is None:
            if (code := child.exit_code or 0) < 0:
                warn(child.cause)
            os._exit(code if code >= 0 else 128 - code)  # the child has done all the tidying up
        loss = f"{part} took the process down on one message ({child.cause})"
        if reads_a_stream(context):
            raise MailfilterError(f"{loss}; give the input again, and it will be spared that message")
        warn(f"{loss}; starting again without it")
    raise MailfilterError(f"{part} took the process down on {MOST_IN_A_ROW} messages; mend or remove it")


def reads_a_stream(context: click.Context) -> bool:
    """Whether the command was given standard input or a pipe, which cannot be read a second time."""
    values = [
        each for value in context.params.values() for each in (value if type(value) is tuple else [value])
    ]
    return any(str(each) == "-" or (isinstance(each, Path) and each.is_fifo()) for each in values)


class _Resumed(io.FileIO):
    """Output that leaves out what an earlier attempt printed: so many lines, and bytes of the next."""

    def __init__(self, descriptor: int, printed: "memoryview[int]") -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._printed = printed
        self._lines_to_skip, self._bytes_to_skip = printed

    def write(self, data: Any) -> int:
        data = bytes(data)
        if self._lines_to_skip:
            line, newline, _ = data.partition(b"\n")
            self._lines_to_skip -= len(newline)
            return len(line + newline)
        if skipped := min(self._bytes_to_skip, len(data)):
            self._bytes_to_skip -= skipped
            return skipped
        written = data[: super().write(data)]
        _, newline, rest = written.rpartition(b"\n")
        self._printed[0] += written.count(b"\n")
        self._printed[1] = len(rest) + (0 if newline else self._printed[1])
        return len(written)


def _await(child: Child, part_seconds: float) -> None:
    """An interrupt is the child's to act on, and one from the terminal has reached it already."""
    awaited = {signal.SIGCHLD, signal.SIGINT}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    try:
        overdue_ticks = 0
        while not child.ended():
            # It takes two looks, since the user may have suspended both processes for any time.
            overdue_ticks = overdue_ticks + 1 if child.time_in_part > part_seconds else 0
            if overdue_ticks > 1:
                child.kill(UNINTERRUPTIBLE)
            caught = signal.sigtimedwait(awaited, TICK)
            if caught and caught.si_signo == signal.SIGINT and caught.si_pid:
                os.kill(child.pid, signal.SIGINT)
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, awaited)
