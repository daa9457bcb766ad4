import asyncio

import pytest

from mailfilter import eager


async def outcome(future):
    try:
        return await future
    except OSError:
        await asyncio.sleep(0)
        return "caught"


def test_work_that_never_waits_needs_no_loop():
    async def answer():
        return 7

    assert eager.start(answer()) == 7


@pytest.mark.parametrize("fails", [False, True])
def test_work_that_waits_goes_on_with_the_result_or_the_error(fails):
    async def run():
        future = asyncio.get_running_loop().create_future()
        task = asyncio.ensure_future(eager.start(outcome(future)))
        await asyncio.sleep(0)
        future.set_exception(OSError()) if fails else future.set_result("given")
        return await task

    assert asyncio.run(run()) == ("caught" if fails else "given")


def test_cancelling_reaches_what_the_work_waits_for():
    async def run():
        future = asyncio.get_running_loop().create_future()
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await eager.start(outcome(future))
        return future.cancelled()

    assert asyncio.run(run())
