"""aiosmtpd's server, with its life cycle made safe and cheap. `session` adds the commands.

This is the only file that uses private names of aiosmtpd and asyncio.
"""

import asyncio
import logging
from collections import defaultdict
from time import monotonic
from typing import Any, cast

import aiosmtpd.smtp
from aiosmtpd.smtp import SMTP, TLSSetupException

from mailfilter.delivery.tls import Certificates
from mailfilter.frontends import connections, replies
from mailfilter.frontends.connections import Lease, LimitError
from mailfilter.frontends.services import Services
from mailfilter.frontends.smtp.data import DataReader
from mailfilter.frontends.spool import CHUNK_BYTES, Spool

LONGEST_COMMAND = 4096  # Postfix passes on up to 2048
COMMANDS = "HELO EHLO LHLO STARTTLS XFORWARD MAIL RCPT DATA RSET NOOP VRFY QUIT"
METHODS = {command: f"smtp_{command}" for command in COMMANDS.split()}


def quieten_aiosmtpd() -> None:
    """It would log every command, and whatever a stranger sends in place of one."""
    logging.getLogger("mail.log").setLevel(logging.ERROR)
    aiosmtpd.smtp.sanitized_log = lambda *_: None  # it prepares each line for the log, whatever the level


class NoHooks:
    """Handler hooks see addresses only after aiosmtpd has rewritten them, so commands are overridden."""

    def __dir__(self) -> list[str]:
        return []


class Channel(SMTP):
    """A command that has begun is never cancelled: the loss of the client shows at the next read."""

    command_size_limit = line_length_limit = LONGEST_COMMAND
    command_size_limits = defaultdict(lambda: LONGEST_COMMAND)  # noqa: RUF012

    def __init__(self, services: Services, certificates: Certificates | None) -> None:
        self.services = services
        self.certificates = certificates
        self.lease = Lease("smtp", self._expire)
        self.peer = ""
        self.deferred = False
        """Whether any reply has been a 4xx since this was last reset."""
        self._unsent = b""
        self._upload: tuple[DataReader, Spool] | None = None
        super().__init__(
            NoHooks(),
            hostname=services.config.smtp.hostname,
            ident="ESMTP mailfilter",
            enable_SMTPUTF8=True,
            loop=asyncio.get_running_loop(),
        )
        self._smtp_methods = {command: getattr(self, method) for command, method in METHODS.items()}

    def __dir__(self) -> list[str]:
        """The constructor would search all that is listed here, twice over for each connection."""
        return []

    async def _handle_client(self) -> None:
        config = self.services.config.smtp
        try:
            if self.transport:
                self.peer = connections.peer_of(self.transport)
                self.services.connections.admit(self.lease, self.peer, config.peers, config.mode == "mx")
                await super()._handle_client()
        except LimitError as error:
            self._expire(error.limit)
        except ConnectionError:
            pass
        finally:
            self.hang_up()
            self._set_post_data_state()
            self.finish()
            self.services.connections.release(self.lease)
            self._smtp_methods.clear()  # with the next line, frees the channel without a garbage collection
            del self._client_connected_cb, self._writer, self.lease.hang_up  # type: ignore[attr-defined]

    def reset(self) -> None:
        """Forget the transaction. RSET, every hello, STARTTLS and the end of the connection all lead here."""
        raise NotImplementedError

    def finish(self) -> None:
        """Let go of what was kept between transactions. The client has gone."""
        raise NotImplementedError

    def _set_post_data_state(self) -> None:
        self.reset()

    @property
    def secured(self) -> bool:
        return self._tls_protocol is not None

    def connection_lost(self, error: Exception | None) -> None:
        self.transport = None
        if self._original_transport:
            self._original_transport.close()
        asyncio.StreamReaderProtocol.connection_lost(self, error)

    def eof_received(self) -> bool:
        """A client that has half closed still gets its replies."""
        self._reader.feed_eof()
        return self._tls_protocol is None

    def _reset_timeout(self, duration: float | None = None) -> None:
        """The lease keeps time instead."""

    async def handle_exception(self, error: Exception) -> str:
        """aiosmtpd would answer 500, which bounces the message, with the exception's text."""
        if isinstance(error, asyncio.IncompleteReadError) or self._reader.exception():
            self.hang_up()
            return ""
        if (reply := replies.for_error(error)).code == 421:
            self._send_away(reply.wire)
        return str(reply)

    async def push(self, status: str | bytes) -> None:
        """Send one of aiosmtpd's own replies, which may quote the client."""
        line = status if isinstance(status, bytes) else status.encode("unicode_escape")
        await self.send(line + b"\r\n")
        if not self.transport:  # aiosmtpd takes it for granted that the client is still there after a reply
            raise ConnectionResetError

    async def send(self, wire: bytes, batch: bool = False) -> None:
        """With `batch`, the reply waits for those to commands that have already come (RFC 2920, 3.2)."""
        self.lease.heard, self.lease.working = monotonic(), False
        self.deferred |= wire.startswith(b"4")
        self._unsent += wire
        backlog = self._commands._buffer
        if len(backlog) > LONGEST_COMMAND:
            await asyncio.sleep(0)  # a flood of commands must not keep other connections waiting
        elif batch and b"\n" in backlog:
            return
        wire, self._unsent = self._unsent, b""
        if self.transport and not self.transport.is_closing():
            self._writer.write(wire)
            if self._paused:  # type: ignore[attr-defined]
                await self._writer.drain()

    async def receive(self, data: DataReader, spool: Spool) -> None:
        """Read a message up to its final dot. It goes straight to the spool, past the command reader."""
        reader = self._commands
        self._upload = data, spool
        try:
            if reader._buffer:
                backlog, reader._buffer = reader._buffer, bytearray()
                self.data_received(bytes(backlog))
                backlog.clear()
            while data.rest is None:
                if reader.at_eof() or reader.exception():
                    raise asyncio.IncompleteReadError(b"", None)
                await reader._wait_for_data("receive")
        finally:
            self._upload = None

    def data_received(self, data: bytes) -> None:
        if not self._upload:
            return self._reader.feed_data(data)
        message, spool = self._upload
        self.lease.heard = monotonic()
        spool.write(message.feed(data))
        if message.rest is not None:
            self._upload = None
            self._commands._buffer += message.rest
            self._commands._wakeup_waiter()
        elif len(data) >= CHUNK_BYTES and self.transport:  # others get a turn, however fast this one sends
            self._writer.transport.pause_reading()  # type: ignore[attr-defined]
            self.loop.call_soon(self._resume_reading)
        return None

    def _resume_reading(self) -> None:
        if self.transport and not self.transport.is_closing():
            self._writer.transport.resume_reading()  # type: ignore[attr-defined]

    @property
    def _commands(self) -> Any:
        """The stream reader, for its private buffer."""
        return self._reader

    def pass_on(self, state: bytes) -> None:
        """Between two transactions, let another worker go on with the connection if this one needs relief."""
        transport = cast(asyncio.Transport | None, self.transport)
        if not transport or transport.is_closing() or self.secured or self.lease.stranger:
            return
        if self._commands._buffer or self._unsent or transport.get_write_buffer_size():
            return
        handover = self.services.connections.relief()
        if handover and handover.give(transport.get_extra_info("socket").fileno(), "smtp", state):
            self.hang_up()

    def hang_up(self, farewell: bytes = b"") -> None:
        transport, self.transport = cast(asyncio.Transport | None, self.transport), None
        if transport and not transport.is_closing():
            transport.write(self._unsent + farewell)
            connections.close(transport)

    def _expire(self, limit: str) -> None:
        self._send_away(replies.LIMITS[limit].wire)

    def _send_away(self, farewell: bytes) -> None:
        self.hang_up(farewell)
        self._reader.set_exception(ConnectionResetError())  # what the client has sent is not to be acted on

    async def smtp_STARTTLS(self, arg: str) -> None:
        if self._tls_protocol:
            return await self.push("503 5.5.1 TLS is already active")
        self.tls_context = self.certificates.context() if self.certificates else None
        try:
            await super().smtp_STARTTLS(arg)
        except TLSSetupException:
            self.hang_up()
        return None

    async def smtp_QUIT(self, arg: str) -> None:
        self.hang_up(b"221 2.0.0 Bye\r\n")

    async def smtp_VRFY(self, arg: str) -> None:
        await self.push("252 2.0.0 Send some mail and see")
