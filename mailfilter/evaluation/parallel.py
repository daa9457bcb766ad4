"""Running independent jobs on every core."""

import importlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import Progress, silent

Job = TypeVar("Job")
Answer = TypeVar("Answer")

_inherited: list[Callable[[int], Any]] = []
"""In a worker, the work. It arrives by fork, so that neither the mail nor a plugin is ever pickled."""


@dataclass(frozen=True)
class Cores:
    count: int = 1
    progress: Progress = silent

    def map(self, stage: str, function: Callable[[Job], Answer], jobs: Sequence[Job]) -> list[Answer]:
        """The answers, in the order of the jobs."""
        self.progress(stage, 0, len(jobs))
        importlib.import_module("sklearn.svm")  # once here, rather than in each worker of each stage
        others = set(multiprocessing.active_children())
        with ProcessPoolExecutor(
            max(min(self.count, len(jobs)), 1),
            multiprocessing.get_context("fork"),
            _inherit,
            (lambda place: function(jobs[place]),),
        ) as pool:
            try:
                futures = [pool.submit(_work, place) for place in range(len(jobs))]
                for done, future in enumerate(as_completed(futures), 1):
                    future.result()
                    self.progress(stage, done, len(jobs))
            except BrokenExecutor as error:
                raise MailfilterError(f"{stage}: a worker died; if memory ran out, lower --jobs") from error
            except BaseException:
                for worker in set(multiprocessing.active_children()) - others:
                    worker.kill()
                raise
        return [future.result() for future in futures]


def available() -> int:
    return len(os.sched_getaffinity(0))


def _inherit(work: Callable[[int], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stderr = sys.__stderr__  # the progress bars' stand-in may have been locked at the fork
    threadpool_limits(1)  # a core each; and the parent's thread pools do not survive a fork
    _inherited.append(work)


def _work(place: int) -> Any:
    return _inherited[-1](place)
