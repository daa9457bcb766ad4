"""One spamd connection: one request, one response."""

import asyncio
from functools import partial

from mailfilter.frontends import replies
from mailfilter.frontends.connections import LimitError, is_among
from mailfilter.frontends.exchange import Exchange, Response
from mailfilter.frontends.services import Services
from mailfilter.frontends.spamd.request import HEAD_END, LONGEST_HEAD, Request, RequestError
from mailfilter.frontends.spamd.response import OK, respond
from mailfilter.frontends.unpacking import PackingError, from_zlib
from mailfilter.mail.recipients import readable
from mailfilter.store.lesson import source_of


class SpamdSession(Exchange):
    def __init__(self, services: Services) -> None:
        super().__init__(services, "spamd", services.config.spamd.peers)
        self._head = b""
        self._request: Request | None = None

    def refuse(self, error: LimitError) -> None:
        self.send(b"SPAMD/1.1 %s\r\n" % (b"77 EX_NOPERM" if error.limit == "peers" else b"75 EX_TEMPFAIL"))
        self.hang_up()

    def read(self, data: bytes) -> None:
        if not self._request:
            data = self._read_head(data)
        if request := self._request:
            self.spool.write(data if request.length is None else data[: request.length - self.spool.size])
            if self.spool.size == request.length or request.command in (b"PING", b"SKIP"):
                self._begin(request)

    def read_end(self) -> None:
        if self._request or self._head:
            request = self._request or Request.parse(self._head.rstrip())
            if request.length:
                raise RequestError("76 EX_PROTOCOL: the message is shorter than its Content-length")
            self._begin(request)

    def failure(self, error: Exception) -> bytes:
        """One line and no more: spamc would take a blank line after it for the end of a good response."""
        if isinstance(error, PackingError):
            error = RequestError(f"65 EX_DATAERR: {error}")
        if isinstance(error, RequestError):
            return b"SPAMD/1.1 %s\r\n" % str(error).encode()
        reply = replies.for_error(error)
        code = b"75 EX_TEMPFAIL" if reply.code < 500 else b"65 EX_DATAERR"
        return b"SPAMD/1.1 %s: %s" % (code, reply.wire.split(None, 2)[2])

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

    def _begin(self, request: Request) -> None:
        packed = b"compress" in request.headers and request.command not in (b"PING", b"SKIP")
        self.answer(partial(self._respond, request), from_zlib if packed else None)

    async def _respond(self, request: Request) -> Response:
        if request.command in (b"PING", b"SKIP"):
            return iter([b"SPAMD/1.5 0 PONG\r\n" if request.command == b"PING" else b""])
        if request.command == b"TELL":
            return iter([await self._learn(request)])
        return await respond(self.services, request, self.spool, self.peer)

    async def _learn(self, request: Request) -> bytes:
        if not is_among(self.peer, self.services.config.spamd.tell_peers):
            raise RequestError("77 EX_NOPERM: your address is not in spamd.tell_peers")
        label, confirmation = request.lesson()
        user = readable(request.headers.get(b"user", b"")).strip()
        source = "spamd" if user in ("", "root") else source_of(user)  # spamc always names its caller.
        await asyncio.to_thread(self.services.submit, self.spool.view(), label, source)
        return OK + confirmation + b"\r\n\r\n"
