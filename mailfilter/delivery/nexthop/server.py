"""An SMTP or LMTP server as the next hop."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise

from mailfilter.api.errors import cause
from mailfilter.config import Config
from mailfilter.delivery.lines import leading_dots
from mailfilter.delivery.nexthop.connection import HopConnection, HopTimeoutError
from mailfilter.delivery.nexthop.pool import ConnectionPool, expect
from mailfilter.delivery.paths import MailPath
from mailfilter.delivery.reply import HOP_FAULT, DismissalError, HopError, Reply

log = logging.getLogger(__name__)

LONGEST_COMMAND = 510
ABOUT_OUR_SESSION = (421, 530)  # closing the connection; STARTTLS or AUTH needed
CLOSING_BY_POLICY = b"4.7."  # RFC 3463, 3.8
HOP_GONE = Reply.of("421 4.4.2 The next hop hung up; try again later")


def stuffed(content: Iterable[bytes]) -> Iterator[bytes]:
    """Double each dot that starts a line (RFC 5321, 4.5.2)."""
    at_line_start = True
    for chunk in filter(None, content):
        cuts = [0, 0] if at_line_start and chunk.startswith(b".") else [0]
        at_line_start = chunk.endswith(b"\n")
        yield b".".join([chunk[start:end] for start, end in pairwise([*cuts, *leading_dots(chunk), None])])
    if not at_line_start:
        yield b"\r\n"


def attribute_commands(verb: bytes, client: Mapping[bytes, bytes], offered: list[bytes]) -> list[bytes]:
    pairs = [name + b"=" + value for name, value in client.items() if name in offered]
    whole = b" ".join([verb, *pairs])
    if len(whole) > LONGEST_COMMAND:
        return [verb + b" " + pair for pair in pairs]
    return [whole] if pairs else []


def answer(reply: Reply, step: str) -> Reply:
    """`reply`, if it is one that the client may be given."""
    if 300 <= reply.code < 400 or reply.code in ABOUT_OUR_SESSION:
        raise HopError(f"the next hop answered {step} with: {reply}")
    return reply


class ServerDelivery:
    """Until content has been sent nothing can be delivered twice, so a lost connection is replaced.

    Where we stand in for the client, the next hop counts that client's errors by connection. So a connection
    on which it has refused something is kept for the next transaction, and none is replaced for a recipient.
    """

    def __init__(self, pool: ConnectionPool, stand_in: bool) -> None:
        self._pool = pool
        self._stand_in = stand_in
        self._connection: HopConnection | None = None
        self._reusable = True
        self._has_errors = False
        self._client: Mapping[bytes, bytes] = {}
        self._recipients: list[MailPath] = []

    async def mail(self, sender: MailPath, client: Mapping[bytes, bytes]) -> Reply:
        earlier, self._sender, self._client = self._client, sender, client
        if self._connection and earlier.get(b"ADDR") == client.get(b"ADDR"):
            return await self._resume(self._connection)
        self.close()
        self._reusable = True
        if connection := self._pool.take():
            # Even a refusal may be about the connection, such as a limit on its messages.
            try:
                if (reply := await self._open(connection)).ok:
                    return reply
            except HopTimeoutError:
                raise
            except HopError:
                pass
            connection.quit()
        reply = await self._open(await self._pool.connect())
        self._has_errors = self._stand_in and not reply.ok
        return reply

    async def rcpt(self, recipient: MailPath) -> Reply:
        line = b"RCPT " + recipient.for_server(self._current().extensions)
        reply = await (self._as_client(line) if self._stand_in else self._command(line))
        if answer(reply, "RCPT").ok:
            self._recipients.append(recipient)
        elif self._stand_in:
            self._has_errors = True
        return reply

    async def data(self, content: Iterable[bytes]) -> list[Reply]:
        count = len(self._recipients)
        reply = await self._command(b"DATA")
        if reply.code >= 400:
            return [answer(reply, "DATA")] * count
        expect(reply, 354, "DATA")
        connection, self._connection = self._current(), None
        try:
            replies = await self._transfer(connection, content)
        except BaseException as error:
            connection.abort()  # with no final dot, the next hop discards what it has
            if isinstance(error, HopError) and connection.unasked and connection.unasked.code == 552:
                return [connection.unasked] * count
            raise
        if self._reusable and all(reply.ok for reply in replies):
            self._pool.give_back(connection)
        else:
            connection.quit()
        return replies

    def reset(self) -> None:
        self._recipients = []
        if not self._has_errors:
            self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.quit()
        self._connection, self._has_errors = None, False

    def _current(self) -> HopConnection:
        assert self._connection, "MAIL comes first"
        return self._connection

    async def _resume(self, connection: HopConnection) -> Reply:
        """Begin a transaction on the connection that was kept. A hello resets it (RFC 5321, 4.1.4)."""
        await self._as_client(b"NOOP")
        await self._pool.hello(connection, self._client.get(b"HELO"))
        if self._reusable:  # XFORWARD holds for one transaction, whereas XCLIENT lasts
            return await self._open(connection)
        return answer(
            await self._as_client(b"MAIL " + self._sender.for_server(connection.extensions)), "MAIL"
        )

    async def _as_client(self, line: bytes) -> Reply:
        """If the next hop ends its session, ours with the client ends too."""
        connection = self._current()
        try:
            reply = await connection.command(line)
        except HopTimeoutError:
            raise
        except HopError:
            reply = connection.unasked if connection.unasked and connection.unasked.code == 421 else HOP_GONE
        if reply.code == 421:
            raise DismissalError(reply)
        return reply

    async def _open(self, connection: HopConnection) -> Reply:
        self._connection = connection
        commands = await self._introduce(connection) if self._client else []
        connection.send(
            b"\r\n".join([*commands, b"MAIL " + self._sender.for_server(connection.extensions), b""]),
            len(commands) + 1,
        )
        for _ in commands:
            await connection.reply()  # XFORWARD only informs logs: its refusal is no reason to hold mail up
        return answer(await connection.reply(), "MAIL")

    async def _introduce(self, connection: HopConnection) -> list[bytes]:
        """Pass the client on. Returns the commands that are left to send along with MAIL."""
        if self._stand_in and b"ADDR" in (offered := connection.extensions.get(b"XCLIENT", [])):
            self._reusable = False  # the next hop now takes this connection for the client's
            for command in attribute_commands(b"XCLIENT", self._client, offered):
                expect(await connection.command(command), 220, "XCLIENT")
            await self._pool.hello(connection, self._client.get(b"HELO"))
            return []
        commands = attribute_commands(b"XFORWARD", self._client, connection.extensions.get(b"XFORWARD", []))
        if b"PIPELINING" in connection.extensions:
            return commands
        for command in commands:
            await connection.command(command)
        return []

    async def _command(self, line: bytes) -> Reply:
        """The next hop may have tired of waiting for a slow client: the envelope is then given again."""
        connection, reply = self._current(), None
        with suppress(HopError):
            if (reply := await connection.command(line)).code != 421:
                return reply
        farewell = reply or connection.unasked
        if self._stand_in and farewell and farewell.code == 421 and farewell.wire[4:8] == CLOSING_BY_POLICY:
            raise DismissalError(farewell)
        if isinstance(connection.error, HopTimeoutError):
            raise connection.error
        connection.abort()
        connection = await self._pool.connect()
        try:
            expect(await self._open(connection), 250, "a repeated MAIL")
            for recipient in self._recipients:
                if not (
                    reply := await connection.command(b"RCPT " + recipient.for_server(connection.extensions))
                ).ok:
                    raise HopError(f"the next hop answered a repeated RCPT with: {reply}")
        except BaseException:
            connection.abort()  # part of an envelope must never carry the message
            raise
        return await connection.command(line)

    async def _transfer(self, connection: HopConnection, content: Iterable[bytes]) -> list[Reply]:
        chunks = stuffed(content)
        last = next(chunks, b"")
        for chunk in chunks:
            connection.send(last, replies=0)
            await connection.drain()
            last = chunk
        count = len(self._recipients)
        connection.send(last + b".\r\n", replies=count if self._pool.lmtp else 1)
        replies = [answer(await connection.reply(), "the message")]
        if not self._pool.lmtp:
            return replies * count
        try:
            while len(replies) < count:
                replies.append(answer(await connection.reply(), "the message"))
        except HopError as error:  # the results so far stand
            log.error("deferred: %s", cause(error))
            replies += [HOP_FAULT] * (count - len(replies))
        return replies


class ServerHop:
    def __init__(self, config: Config) -> None:
        self._target = config.smtp.next_hop
        self._stand_in = config.smtp.mode == "mx"
        self._pool = ConnectionPool(config)

    @property
    def offers_dsn(self) -> bool:
        return self._pool.offers_dsn

    def begin(self) -> ServerDelivery:
        return ServerDelivery(self._pool, self._stand_in)

    async def probe(self) -> str:
        connection = await self._pool.connect()
        connection.quit()
        offers = b" ".join(connection.extensions).decode(errors="replace")
        return f"{self._target}, which offers {offers or 'no extensions'}"

    def close(self) -> None:
        self._pool.close()
