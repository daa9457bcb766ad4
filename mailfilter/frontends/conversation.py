"""A connection of the milter or spamd protocol: read in callbacks, with a task only for each message."""

import asyncio
import socket
from collections.abc import Coroutine
from time import monotonic
from typing import cast

from mailfilter.config.serving import Peers
from mailfilter.frontends import connections
from mailfilter.frontends.connections import Lease, LimitError
from mailfilter.frontends.services import Services
from mailfilter.frontends.spool import Spool


class Conversation(asyncio.Protocol):
    def __init__(self, services: Services, frontend: str, peers: tuple[Peers, ...]) -> None:
        self.services = services
        self.lease = Lease(frontend, self.hang_up)
        self.spool = Spool(services.budget)
        self._peers = peers
        self._task: asyncio.Task[None] | None = None
        self._lost = False

    def receive(self, data: bytes) -> None:
        raise NotImplementedError

    def refuse(self, error: LimitError) -> None:
        self.hang_up()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.peer = connections.peer_of(transport)
        try:
            self.services.connections.admit(self.lease, self.peer, self._peers)
        except LimitError as error:
            self.refuse(error)

    def data_received(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.receive(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._lost = True
        if not self._task:
            self._release()

    def pause_writing(self) -> None:
        self.transport.pause_reading()

    def resume_writing(self) -> None:
        self.transport.resume_reading()

    def send(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)

    def acknowledge(self) -> None:
        """With no reply to carry our ACK, Nagle's rule would hold the client's next write back for 40 ms."""
        if hasattr(socket, "TCP_QUICKACK") and not self.transport.is_closing():
            connection = self.transport.get_extra_info("socket")
            if connection.family != socket.AF_UNIX:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def hang_up(self, limit: str = "") -> None:
        connections.close(self.transport)

    def take_spool(self) -> Spool:
        """Hands over the message so far, for the caller to close."""
        spool, self.spool = self.spool, Spool(self.services.budget)
        return spool

    def in_background(self, work: Coroutine[None, None, None]) -> None:
        """Answer a message. The connection keeps its place until that is done."""
        self.lease.working = True
        self._task = asyncio.create_task(self._run(work))

    async def _run(self, work: Coroutine[None, None, None]) -> None:
        try:
            await work
        finally:
            self._task, self.lease.working, self.lease.heard = None, False, monotonic()
            if self._lost:
                self._release()

    def _release(self) -> None:
        self.spool.close()
        self.services.connections.release(self.lease)
        del self.lease.hang_up, self.lease.hand_over  # frees the connection without a garbage collection
