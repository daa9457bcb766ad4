"""Starting a coroutine at once, as Python 3.12's eager tasks do.

With its answers cached a look-up never waits, and a task or a timer for it would cost more than it does.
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
    """The result, unless it has to wait. It must not rely on its current task, which may change."""
    try:
        return Waiting(coroutine, coroutine.send(None))
    except StopIteration as finished:
        result: T = finished.value
        return result
