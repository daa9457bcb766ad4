"""Running independent jobs on every core."""

import gc
import importlib
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, TypeVar, cast

from threadpoolctl import threadpool_limits

from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import Progress, silent
from mailfilter.processes.children import Child
from mailfilter.processes.vitals import Vitals
from mailfilter.processes.watch import UNINTERRUPTIBLE

Job = TypeVar("Job")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Cores:
    count: int = 1
    progress: Progress = silent
    preload: tuple[str, ...] = ("sklearn.svm",)
    """Modules to import once here, rather than in each child of each stage."""
    prepare: Callable[[], None] | None = None
    """Each child calls it before its first job."""
    part_seconds: float | None = None
    """A child is killed once it has spent this long in one attempt (see processes/attempts.py)."""
    lost: Callable[[Child], bool] | None = None
    """It is told of a child that died, and says whether to give that child's job to a new one."""

    def map(self, stage: str, function: Callable[[Job], Answer], jobs: Sequence[Job]) -> list[Answer]:
        """The answers, in the order of the jobs.

        The work reaches the children by fork, so that neither the mail nor a plugin is ever pickled.
        """
        self.progress(stage, 0, len(jobs))
        for module in self.preload:
            importlib.import_module(module)
        children: dict[Connection, Child] = {}
        answers: dict[int, Answer] = {}
        places, in_hand = iter(range(len(jobs))), {}

        def start(place: int) -> None:
            ours, theirs = Pipe()
            with theirs:
                children[ours] = Child(partial(self._work, theirs, lambda place: function(jobs[place])))
            in_hand[ours] = place
            ours.send(place)

        try:
            for _ in range(min(max(self.count, 1), len(jobs))):
                start(next(places))
            while len(answers) < len(jobs):
                for child in children.values():
                    if self.part_seconds and child.time_in_part > self.part_seconds:
                        child.kill(UNINTERRUPTIBLE)
                for ours in cast(list[Connection], wait(children, self.part_seconds)):
                    try:
                        place, answer, error = ours.recv()
                    except (EOFError, ConnectionError):
                        (child := children.pop(ours)).ended(wait=True)
                        ours.close()
                        if not (self.lost and self.lost(child)):
                            raise
                        start(in_hand.pop(ours))
                        continue
                    if error:
                        raise error
                    answers[place] = answer
                    if (place := next(places, None)) is not None:
                        in_hand[ours] = place
                        ours.send(place)
                    self.progress(stage, len(answers), len(jobs))
        except (EOFError, ConnectionError) as error:
            raise MailfilterError(f"{stage}: a worker died; if memory ran out, lower --jobs") from error
        finally:
            for ours, child in children.items():
                child.kill("its work is over")
                child.ended(wait=True)
                ours.close()
            gc.unfreeze()  # forking froze whatever garbage there was
        return [answers[place] for place in range(len(jobs))]

    def _work(self, connection: Connection, job: Callable[[int], Any], vitals: Vitals) -> None:
        sys.stderr = sys.__stderr__  # the progress bars' stand-in would draw them a second time
        threadpool_limits(1)  # a core each
        if self.prepare:
            self.prepare()
        while True:
            place = connection.recv()
            try:
                connection.send((place, job(place), None))
            except Exception as error:
                error.add_note(traceback.format_exc())  # a traceback is not pickled
                connection.send((place, None, error))


def available() -> int:
    return len(os.sched_getaffinity(0))
