"""Starting a coroutine at once, as Python 3.12's eager tasks do.

With its answers cached a look-up never waits, and a task for it would cost more than the work does.
"""

import asyncio
import types
from collections.abc import Coroutine, Generator
from contextlib import closing
from typing import Any, TypeVar

T = TypeVar("T")


def start(coroutine: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
    """The future is done already unless the coroutine had to wait. It must not rely on its current task."""
    future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    try:
        awaited = coroutine.send(None)
    except StopIteration as finished:
        future.set_result(finished.value)
    except Exception as error:
        future.set_exception(error)
    else:
        return asyncio.create_task(_finish(coroutine, awaited))
    return future


async def _finish(coroutine: Coroutine[Any, Any, T], awaited: object) -> T:
    with closing(coroutine):
        result: T = await _resume(coroutine, awaited)
        return result


@types.coroutine
def _resume(coroutine: Any, awaited: object) -> Generator[Any, Any, Any]:
    yield awaited
    return (yield from coroutine)
