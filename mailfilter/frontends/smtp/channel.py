"""aiosmtpd's server, with its life cycle made safe and cheap. `session` adds the commands."""

import asyncio
import logging
from collections import defaultdict
from time import monotonic
from typing import cast

from aiosmtpd.smtp import SMTP, TLSSetupException

from mailfilter.frontends import connections, replies
from mailfilter.frontends.connections import Lease, LimitError
from mailfilter.frontends.services import Services
from mailfilter.frontends.smtp.data import DataReader
from mailfilter.frontends.spool import CHUNK_BYTES, Spool
from mailfilter.frontends.tls import Certificates

LONGEST_COMMAND = 4096  # Postfix passes on up to 2048
COMMANDS = (
    "HELO",
    "EHLO",
    "LHLO",
    "STARTTLS",
    "XFORWARD",
    "MAIL",
    "RCPT",
    "DATA",
    "RSET",
    "NOOP",
    "VRFY",
    "QUIT",
)
METHODS = sorted(f"smtp_{command}" for command in COMMANDS)


def quieten_aiosmtpd() -> None:
    """It would log every command, and whatever a stranger sends in place of one."""
    logging.getLogger("mail.log").setLevel(logging.ERROR)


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
        super().__init__(
            NoHooks(),
            hostname=services.config.smtp.hostname,
            ident="ESMTP mailfilter",
            enable_SMTPUTF8=True,
            loop=asyncio.get_running_loop(),
        )

    def __dir__(self) -> list[str]:
        """The constructor looks for commands in all that is listed here, anew for each connection."""
        return METHODS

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
            self.services.connections.release(self.lease)
            self._smtp_methods.clear()  # with the next two, frees the channel without a garbage collection
            del self._client_connected_cb, self.lease.hang_up  # type: ignore[attr-defined]

    def _set_post_data_state(self) -> None:
        """Also reached by RSET, every hello, STARTTLS and the end of the connection."""
        self.lease.in_transaction = False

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
        return str(replies.for_error(error))

    async def push(self, status: str | bytes) -> None:
        """Send one of aiosmtpd's own replies, which may quote the client."""
        line = status if isinstance(status, bytes) else status.encode("unicode_escape")
        await self.send(line + b"\r\n")

    async def send(self, wire: bytes, batch: bool = False) -> None:
        """With `batch`, the reply waits for those to commands that have already come (RFC 2920, 3.2)."""
        self.lease.heard, self.lease.working = monotonic(), False
        self.deferred |= wire.startswith(b"4")
        self._unsent += wire
        if batch and b"\n" in self._reader._buffer and len(self._unsent) < LONGEST_COMMAND:  # type: ignore[attr-defined]
            return
        wire, self._unsent = self._unsent, b""
        if self.transport and not self.transport.is_closing():
            self._writer.write(wire)
            if self._paused:  # type: ignore[attr-defined]
                await self._writer.drain()

    async def receive(self, spool: Spool) -> None:
        """Read a message up to its final dot."""
        data = DataReader()
        while data.rest is None:
            if not (chunk := await self._reader.read(CHUNK_BYTES)):
                raise asyncio.IncompleteReadError(b"", None)
            self.lease.heard = monotonic()
            spool.write(data.feed(chunk))
        self._reader._buffer[:0] = data.rest  # type: ignore[attr-defined]

    def hang_up(self, farewell: bytes = b"") -> None:
        transport, self.transport = cast(asyncio.Transport | None, self.transport), None
        if transport and not transport.is_closing():
            transport.write(self._unsent + farewell)
            connections.close(transport)

    def _expire(self, limit: str) -> None:
        self.hang_up(replies.LIMITS[limit].wire)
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
