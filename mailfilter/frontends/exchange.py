"""A connection that carries one request and its response, as in the spamd protocol and in Rspamd's."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from time import monotonic

from mailfilter.config.serving import Peers
from mailfilter.frontends.conversation import Conversation
from mailfilter.frontends.services import Services
from mailfilter.frontends.unpacking import Codec, unpack

Response = Iterator[bytes]


class Exchange(Conversation):
    """A protocol reads the request into the spool, and then calls `answer`. Whatever it raises is told."""

    def __init__(self, services: Services, frontend: str, peers: tuple[Peers, ...]) -> None:
        super().__init__(services, frontend, peers)
        self.lease.in_transaction = True
        self._reading = True
        self._half_closed = self._failed = self._paused = False
        self._response: Response | None = None

    def read(self, data: bytes) -> None:
        raise NotImplementedError

    def read_end(self) -> None:
        """The client has stopped writing before `answer` was called."""
        raise NotImplementedError

    def failure(self, error: Exception) -> bytes:
        """The response that tells the client of an error."""
        raise NotImplementedError

    def receive(self, data: bytes) -> None:
        if self._reading:
            self.lease.heard = monotonic()
            try:
                self.read(data)
                if self.spool.size > self.services.config.limits.message_bytes:
                    self.spool.view()  # raises
            except Exception as error:
                self._fail(error)

    def eof_received(self) -> bool:
        """Most clients half close, and then read the response."""
        self._half_closed = True
        if self._reading:
            try:
                self.read_end()
            except Exception as error:
                self._fail(error)
        return not self._reading and not self._failed

    def pause_writing(self) -> None:
        self._paused = True

    def resume_writing(self) -> None:
        self._paused = False
        asyncio.get_running_loop().call_soon(self._write)

    def answer(self, respond: Callable[[], Awaitable[Response]], codec: Codec | None = None) -> None:
        self._reading = False
        self.in_background(self._answer(respond, codec))

    async def _answer(self, respond: Callable[[], Awaitable[Response]], codec: Codec | None) -> None:
        try:
            if codec:
                await unpack(codec, self.take_spool(), self.spool, self.services.config.limits.message_bytes)
            self._response = await respond()
            self._write()
        except Exception as error:
            self._fail(error)

    def _write(self) -> None:
        """One piece in each turn of the loop, so that a large message holds up nobody else."""
        if self._paused or self._response is None or self.transport.is_closing():
            return
        self.lease.heard = monotonic()
        piece = next(self._response, None)
        self.send(piece or b"")
        if piece is None or not self.spool.on_disk:
            self.transport.close()
        else:
            asyncio.get_running_loop().call_soon(self._write)

    def _fail(self, error: Exception) -> None:
        """Closing on unread input would reset the connection, and the client would lose the reason."""
        if self._failed:
            return
        self._reading, self._failed, self.lease.in_transaction = False, True, False
        self.spool.close()
        self.send(self.failure(error))
        if self._half_closed or self.transport.is_closing():
            self.transport.close()
        else:
            self.transport.write_eof()
