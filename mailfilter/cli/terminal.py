"""Writing for people: progress bars, and text from mail that cannot drive the terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from mailfilter.api.progress import Progress, silent

QUIET_SECONDS = 0.5
REDRAW_SECONDS = 0.1


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def warn(text: str) -> None:
    click.echo(f"mailfilter: {printable(text)}", err=True)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar per stage on a terminal's standard error, once the work has turned out to be long.

    The bars are drawn as work is reported, not by a thread, because a command may fork while they show.
    """
    if not sys.stderr.isatty():
        yield silent
        return
    due = time.monotonic() + QUIET_SECONDS
    bars: Any = None
    tasks: dict[str, int] = {}

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal bars, due
        if bars is None:
            if time.monotonic() < due:
                return
            from rich import console, progress

            columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
            screen = console.Console(stderr=True)
            display = progress.Progress(
                *columns, console=screen, transient=True, redirect_stdout=False, auto_refresh=False
            )
            bars = stack.enter_context(display)
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=total)
        bars.update(tasks[stage], completed=done, total=total)
        if done == total or time.monotonic() >= due:
            due = time.monotonic() + REDRAW_SECONDS
            bars.refresh()

    with ExitStack() as stack:
        yield report
