"""Handing work from a request's thread to the main thread."""

from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class MainThread:
    """Whatever scans mail runs here, because a part's time limit is a signal, which only this thread gets.

    This thread also gives the heartbeat, so the supervisor replaces a console that a part has hung.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()

    def call(self, function: Callable[[], T]) -> T:
        """Wait for the main thread to run `function`. It cannot see the request or `site`."""
        future: Future[T] = Future()
        self._jobs.put((function, future))
        return future.result()

    def work(self, seconds: float) -> None:
        """Run one job, if one comes within `seconds`."""
        try:
            function, future = self._jobs.get(timeout=seconds)
        except Empty:
            return
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)
