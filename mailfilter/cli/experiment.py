"""Running `evaluate` and `tune` so that they go on although a message kills one of their processes."""

import functools
import os
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import Progress
from mailfilter.cli.options import Settings, with_settings
from mailfilter.cli.surviving import survive
from mailfilter.cli.terminal import warn
from mailfilter.config import Config
from mailfilter.evaluation.parallel import Cores
from mailfilter.processes import attempts
from mailfilter.processes.children import Child
from mailfilter.processes.killers import MOST_IN_A_ROW, killers_of
from mailfilter.processes.watch import PART_GRACE


def experiment(function: Callable[..., None]) -> Callable[..., None]:
    """Like `with_settings`, but the command is started again without any message that kills it."""

    @with_settings
    @functools.wraps(function)
    def wrapper(settings: Settings, **arguments: Any) -> None:
        survive(_stateless(settings.load()), lambda: function(settings, **arguments))

    return wrapper


def watched_cores(config: Config, jobs: int, progress: Progress) -> Cores:
    """Cores that do a job again without the message that killed it."""
    config, losses = _stateless(config), count(1)
    killers = killers_of(config.state)

    def lost(child: Child) -> bool:
        if (part := killers.accuse(child)) is None:
            return False
        if next(losses) == MOST_IN_A_ROW * jobs:
            raise MailfilterError(f"{part} keeps taking the process down; mend or remove it")
        warn(f"{part} took the process down on one message ({child.cause}); starting again without it")
        return True

    seconds = config.plugins.timeout + PART_GRACE
    return Cores(jobs, progress, prepare=lambda: attempts.begin(config), part_seconds=seconds, lost=lost)


def _stateless(config: Config) -> Config:
    """With no state folder the list of killers stays in memory, so a trial never changes the daemon's."""
    return replace(config, state=Path(os.devnull))
