"""One spamd connection: one request, one response."""

import asyncio
from collections.abc import Iterator
from time import monotonic

from mailfilter.frontends import replies
from mailfilter.frontends.connections import LimitError, is_among
from mailfilter.frontends.conversation import Conversation
from mailfilter.frontends.services import Services
from mailfilter.frontends.spamd.request import HEAD_END, LONGEST_HEAD, Request, RequestError, inflate
from mailfilter.frontends.spamd.response import OK, respond
from mailfilter.mail.recipients import readable


def status_for(error: Exception) -> bytes:
    """One line and no more: spamc would take a blank line after it for the end of a good response."""
    if isinstance(error, RequestError):
        return b"SPAMD/1.1 %s\r\n" % str(error).encode()
    reply = replies.for_error(error)
    code = b"75 EX_TEMPFAIL" if reply.code < 500 else b"65 EX_DATAERR"
    return b"SPAMD/1.1 %s: %s" % (code, reply.wire.split(None, 2)[2])


class SpamdSession(Conversation):
    def __init__(self, services: Services) -> None:
        super().__init__(services, "spamd", services.config.spamd.peers)
        self.lease.in_transaction = True
        self._head = b""
        self._request: Request | None = None
        self._reading = True
        self._half_closed = False
        self._failed = False
        self._response: Iterator[bytes] | None = None
        self._paused = False

    def refuse(self, error: LimitError) -> None:
        self.send(b"SPAMD/1.1 %s\r\n" % (b"77 EX_NOPERM" if error.limit == "peers" else b"75 EX_TEMPFAIL"))
        self.hang_up()

    def receive(self, data: bytes) -> None:
        if not self._reading:
            return
        self.lease.heard = monotonic()
        try:
            if not self._request:
                data = self._read_head(data)
            if request := self._request:
                self.spool.write(data if request.length is None else data[: request.length - self.spool.size])
                if self.spool.size > self.services.config.limits.message_bytes:
                    self.spool.view()  # raises
                if self.spool.size == request.length or request.command in (b"PING", b"SKIP"):
                    self._answer(request)
        except Exception as error:
            self._fail(error)

    def eof_received(self) -> bool:
        """Every client half closes, and then reads the response."""
        self._half_closed = True
        if self._reading and (self._request or self._head):
            try:
                request = self._request or Request.parse(self._head.rstrip())
                if request.length:
                    raise RequestError("76 EX_PROTOCOL: the message is shorter than its Content-length")
                self._answer(request)
            except Exception as error:
                self._fail(error)
        return not self._reading and not self._failed

    def pause_writing(self) -> None:
        self._paused = True

    def resume_writing(self) -> None:
        self._paused = False
        asyncio.get_running_loop().call_soon(self._write)

    def _read_head(self, data: bytes) -> bytes:
        """Returns what follows the head."""
        data = self._head + data
        if not (end := HEAD_END.search(data, 0, LONGEST_HEAD)):
            if len(data) >= LONGEST_HEAD:
                raise RequestError("76 EX_PROTOCOL: the request's headers are too long")
            self._head = data
            return b""
        self._request = Request.parse(data[: end.start()])
        if (self._request.length or 0) > self.services.config.limits.message_bytes:
            raise LimitError("message_bytes")
        return data[end.end() :]

    def _answer(self, request: Request) -> None:
        self._reading = False
        if request.command in (b"PING", b"SKIP"):
            self._respond(iter([b"SPAMD/1.5 0 PONG\r\n" if request.command == b"PING" else b""]))
        else:
            self.in_background(self._answer_message(request))

    async def _answer_message(self, request: Request) -> None:
        try:
            if b"compress" in request.headers:
                packed = self.take_spool()
                try:
                    await inflate(packed, self.spool, self.services.config.limits.message_bytes)
                finally:
                    packed.close()
            if request.command == b"TELL":
                self._respond(iter([await self._learn(request)]))
            else:
                self._respond(await respond(self.services, request, self.spool, self.peer))
        except Exception as error:
            self._fail(error)

    async def _learn(self, request: Request) -> bytes:
        if not is_among(self.peer, self.services.config.spamd.tell_peers):
            raise RequestError("77 EX_NOPERM: your address is not in spamd.tell_peers")
        label, confirmation = request.lesson()
        user = readable(request.headers.get(b"user", b"")).lower()
        source = f"user:{user}" if "@" in user else "spamd"
        await asyncio.to_thread(self.services.submit, self.spool.view(), label, source)
        return OK + confirmation + b"\r\n\r\n"

    def _respond(self, response: Iterator[bytes]) -> None:
        self._response = response
        self._write()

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
        self._reading, self._failed, self.lease.in_transaction = False, True, False
        self.spool.close()
        self.send(status_for(error))
        if self._half_closed or self.transport.is_closing():
            self.transport.close()
        else:
            self.transport.write_eof()
