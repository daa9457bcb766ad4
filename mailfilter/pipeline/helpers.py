"""A worker's side of its helpers: it takes an idle one, or has another forked when all stay busy."""

import asyncio
import socket
from collections import deque
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from mailfilter.api.envelope import Envelope
from mailfilter.api.errors import MailfilterError
from mailfilter.api.facts import Facts
from mailfilter.mail.message import Message
from mailfilter.pipeline.helper import LENGTH, Done, Job, frame
from mailfilter.processes.nursery import Nursery
from mailfilter.scoring.result import Result

MOST_HELPERS = 64
PATIENCE = 0.02
"""Seconds for which a message waits for a busy helper before another is forked."""
IDLE_SECONDS = 10.0
"""All helpers but one end once they have been idle for this long."""


class Helpers:
    """The helpers for one kind of job. Each kind has its own, so a slow check cannot starve the scoring."""

    def __init__(self, nursery: Nursery, timed: Callable[[str, float], None]) -> None:
        self._nursery, self._timed = nursery, timed
        self._loop = asyncio.get_running_loop()
        self._count = 0
        self._idle: deque[tuple[socket.socket, float]] = deque()
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._dismiss_idle()

    async def score(self, message: Message) -> Result:
        """If a part takes its helper down, the message is scored again without that part."""
        lost: dict[str, str] = {}
        while not (done := await self._ask(Job(len(message.raw), list(lost)), message)).result:
            if done.lost_in is None or done.lost_in in lost:
                raise MailfilterError(done.failure)
            lost[done.lost_in] = done.failure
        for part, seconds in done.seconds.items():
            self._timed(part, seconds)
        return replace(done.result, failures=done.result.failures | lost) if lost else done.result

    async def find(self, check: int, message: Message, envelope: Envelope) -> Facts:
        done = await self._ask(Job(len(message.raw), check=check, envelope=envelope), message)
        if done.facts is None:
            raise MailfilterError(done.failure)
        return done.facts

    async def _ask(self, job: Job, message: Message) -> Done:
        connection = await self._take()
        try:
            await self._loop.sock_sendall(connection, frame(job))
            await self._loop.sock_sendall(connection, message.raw)
            done = await self._answer(connection)
        except BaseException:
            self._dismiss(connection)
            raise
        if done.lost:
            self._dismiss(connection)
        else:
            self._idle.append((connection, self._loop.time()))
            self._wake_next()
        return done

    async def _answer(self, connection: socket.socket) -> Done:
        data = b""
        while len(data) < LENGTH.size or len(data) < LENGTH.size + LENGTH.unpack_from(data)[0]:
            if not (piece := await self._loop.sock_recv(connection, 65536)):
                raise MailfilterError("no helper process could be started")
            data += piece
        (length,) = LENGTH.unpack_from(data)
        return msgspec.msgpack.decode(data[LENGTH.size :][:length], type=Done)

    async def _take(self) -> socket.socket:
        patient = True
        while True:
            while self._idle:
                if _alive(connection := self._idle.pop()[0]):
                    return connection
                self._dismiss(connection)
            if not self._count or (not patient and self._count < MOST_HELPERS):
                connection = self._nursery.connect()
                connection.setblocking(False)
                self._count += 1
                return connection
            self._waiting.append(turn := self._loop.create_future())
            try:
                patient = bool((await asyncio.wait([turn], timeout=PATIENCE if patient else None))[0])
            finally:
                turn.cancel()

    def _dismiss_idle(self) -> None:
        self._loop.call_later(IDLE_SECONDS / 2, self._dismiss_idle)
        while len(self._idle) > 1 and self._idle[0][1] < self._loop.time() - IDLE_SECONDS:
            self._dismiss(self._idle.popleft()[0])

    def _dismiss(self, connection: socket.socket) -> None:
        connection.close()
        self._count -= 1
        self._wake_next()

    def _wake_next(self) -> None:
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                return turn.set_result(None)
        return None


def _alive(connection: socket.socket) -> bool:
    """An idle helper says nothing, so anything to read means that it has died."""
    try:
        connection.recv(1)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False
