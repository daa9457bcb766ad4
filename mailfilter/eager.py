"""Starting a coroutine at once, as Python 3.12's eager tasks do.

Most messages are answered without waiting for anything, and so are look-ups whose answers are cached. A task
or a timer for such work would cost a good part of what the work does.
"""

from collections.abc import Coroutine, Generator
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Waiting(Generic[T]):
    """The rest of a coroutine that has come to its first wait. Await it, or give it to `ensure_future`."""

    def __init__(self, coroutine: Coroutine[Any, Any, T], awaited: object) -> None:
        self._coroutine, self._awaited = coroutine, awaited

    def __await__(self) -> Generator[Any, Any, T]:
        awaited = self._awaited
        try:
            while True:
                try:
                    yield awaited
                except BaseException as error:
                    awaited = self._coroutine.throw(error)
                else:
                    awaited = self._coroutine.send(None)
        except StopIteration as finished:
            result: T = finished.value
            return result


def start(coroutine: Coroutine[Any, Any, T]) -> T | Waiting[T]:
    """The result, unless it has to wait. Before that wait it must not need a task, as timeouts do."""
    try:
        return Waiting(coroutine, coroutine.send(None))
    except StopIteration as finished:
        result: T = finished.value
        return result
