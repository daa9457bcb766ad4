"""Opening connections to the next hop, and keeping them for the next message."""

import asyncio
from time import monotonic

from mailfilter.api.errors import cause
from mailfilter.config import Config
from mailfilter.delivery import tls
from mailfilter.delivery.nexthop.connection import HopConnection, HopTimeoutError
from mailfilter.delivery.reply import HopError, Reply

# An idle connection holds one of the next hop's processes, and an old one keeps it on its old config.
MOST_IDLE = 32
IDLE_SECONDS = 2.0
LIFE_SECONDS = 60.0


def expect(reply: Reply, code: int, step: str) -> None:
    """A refusal of our session says nothing about a message, so it must not bounce one."""
    if reply.code != code:
        raise HopError(f"the next hop answered {step} with: {reply}")


class ConnectionPool:
    def __init__(self, config: Config) -> None:
        self._target = config.smtp.next_hop
        self._name = config.smtp.hostname.encode()
        self._timeout = config.limits.next_hop_seconds
        self._certificates = tls.for_next_hop(config.smtp)
        self._idle: list[HopConnection] = []
        self.lmtp = self._target.protocol == "lmtp"
        self.offers_dsn = not self.lmtp

    def take(self) -> HopConnection | None:
        """A used connection, if there is one. It may turn out to be stale."""
        while self._idle:
            connection = self._idle.pop()
            if not connection.error:
                connection.idle_limit = None
                return connection
        return None

    def give_back(self, connection: HopConnection) -> None:
        if len(self._idle) >= MOST_IDLE:
            self._idle.pop(0).quit()
        if monotonic() - connection.opened < LIFE_SECONDS:
            connection.idle_limit = IDLE_SECONDS
            self._idle.append(connection)
        else:
            connection.quit()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().quit()

    async def connect(self) -> HopConnection:
        loop, address, connection = (
            asyncio.get_running_loop(),
            self._target.address,
            HopConnection(self._timeout),
        )
        try:
            async with asyncio.timeout(self._timeout):
                if address.path:
                    await loop.create_unix_connection(lambda: connection, address.path)
                else:
                    await loop.create_connection(lambda: connection, address.host, address.port)
                try:
                    await self._open_session(connection)
                except BaseException:
                    connection.abort()
                    raise
        except TimeoutError as error:
            raise HopTimeoutError(f"the next hop {self._target} took over {self._timeout:g} s") from error
        except OSError as error:
            raise HopError(f"cannot connect to the next hop {self._target}: {cause(error)}") from error
        self.offers_dsn = b"DSN" in connection.extensions
        return connection

    async def hello(self, connection: HopConnection, name: bytes | None = None) -> None:
        name = name or self._name
        reply = await connection.command((b"LHLO " if self.lmtp else b"EHLO ") + name)
        if reply.code >= 500 and not self.lmtp:
            reply = await connection.command(b"HELO " + name)
        expect(reply, 250, "our hello")
        offers = [line[4:].upper().split() for line in reply.wire.splitlines()[1:]]
        connection.extensions = {words[0]: words[1:] for words in offers if words}

    async def _open_session(self, connection: HopConnection) -> None:
        expect(await connection.reply(), 220, "the connection")
        await self.hello(connection)
        if self._certificates:
            expect(await connection.command(b"STARTTLS"), 220, "STARTTLS")
            await connection.start_tls(self._certificates.context(), self._target.address.host or "localhost")
            await self.hello(connection)
