import asyncio
import socket
from types import SimpleNamespace

from mailfilter.api.envelope import Envelope
from mailfilter.mail.message import Message
from mailfilter.pipeline import helpers
from mailfilter.pipeline.helper import Done, frame


def test_the_helpers_of_a_burst_end_although_no_more_mail_comes(monkeypatch):
    monkeypatch.setattr(helpers, "IDLE_SECONDS", 0.01)
    pairs = []

    def connect():
        pairs.append(socket.socketpair())
        return pairs[-1][0]

    async def until(condition):
        async with asyncio.timeout(30):
            while not condition():
                await asyncio.sleep(0.01)

    async def burst():
        pool = helpers.Helpers(SimpleNamespace(connect=connect), print)
        asked = asyncio.gather(*[pool.find(0, Message(b"x"), Envelope()) for _ in range(3)])
        await until(lambda: len(pairs) == 3)
        for _, theirs in pairs:
            theirs.send(frame(Done(facts={})))
        await asked
        await until(lambda: sum(ours.fileno() >= 0 for ours, _ in pairs) == 1)

    asyncio.run(burst())
    for pair in pairs:
        for end in pair:
            end.close()
