"""One connection to the next hop: commands out, replies in, and no wait without an end."""

import asyncio
import re
import ssl
from collections import deque
from time import monotonic
from typing import cast

from mailfilter.delivery.reply import HopError, Reply

LONGEST_REPLY = 65536
WATCH_SECONDS = 0.25
REPLY_LINE = re.compile(rb"[2-5][0-9][0-9](?:[ -]|\Z)")
WITHOUT_CONTROLS = bytes(b"?"[0] if code < 32 or code == 127 else code for code in range(256))


class ReplyReader:
    """Rebuilds each reply with CRLF and without control characters, so that it is safe to pass on."""

    def __init__(self) -> None:
        self._partial = b""
        self._wire = b""

    @property
    def mid_reply(self) -> bool:
        return bool(self._partial or self._wire)

    def feed(self, data: bytes) -> list[Reply]:
        """Raises HopError at anything that is not a reply."""
        *lines, self._partial = (self._partial + data).split(b"\n")
        replies = []
        for line in lines:
            line = line.removesuffix(b"\r").translate(WITHOUT_CONTROLS)
            if not REPLY_LINE.match(line) or (self._wire and line[:3] != self._wire[:3]):
                raise HopError(f"the next hop's reply is malformed: {line[:100]!r}")
            self._wire += line + b"\r\n"
            self._check_length(len(self._wire))
            if line[3:4] != b"-":
                replies.append(Reply(int(line[:3]), self._wire))
                self._wire = b""
        self._check_length(len(self._partial))
        return replies

    @staticmethod
    def _check_length(length: int) -> None:
        if length > LONGEST_REPLY:
            raise HopError("the next hop's reply is too long")


class HopTimeoutError(HopError):
    """The next hop is there but slow, so trying again at once would only keep the client waiting."""


class HopConnection(asyncio.Protocol):
    """Once anything has gone wrong it stays failed, so that a late reply cannot answer another command."""

    def __init__(self, timeout: float) -> None:
        self._loop = asyncio.get_running_loop()
        self._timeout = timeout
        self._reader = ReplyReader()
        self._replies: deque[Reply] = deque()
        self._owed = 1  # the greeting
        self._waiter: asyncio.Future[None] | None = None
        self._paused = False
        self.opened = self._active = monotonic()
        self.idle_limit: float | None = None
        """If set, the connection closes itself after this many seconds without use."""
        self.error: HopError | None = None
        self.unasked: Reply | None = None
        """A reply that came out of turn."""
        self.extensions: dict[bytes, list[bytes]] = {}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._watch()

    def data_received(self, data: bytes) -> None:
        try:
            replies = self._reader.feed(data)
        except HopError as error:
            return self._fail(error)
        self._replies.extend(replies[: self._owed])
        if len(replies) > self._owed:
            self.unasked = replies[self._owed]
            return self._fail(HopError(f"the next hop said out of turn: {self.unasked}"))
        self._owed -= len(replies)
        return self._wake() if replies else None

    def connection_lost(self, exc: Exception | None) -> None:
        self._fail(HopError(f"the next hop hung up{f': {exc}' if exc else ''}"))

    def pause_writing(self) -> None:
        self._paused = True

    def resume_writing(self) -> None:
        self._paused = False
        self._wake()

    def send(self, data: bytes, replies: int = 1) -> None:
        if self._transport.is_closing() or (not self._owed and self._reader.mid_reply):
            self._fail(HopError("the next hop broke off"))
        if self.error:
            raise self.error
        self._owed += replies
        self._transport.write(data)

    async def reply(self) -> Reply:
        while not self._replies:
            await self._event()
        return self._replies.popleft()

    async def command(self, line: bytes) -> Reply:
        self.send(line + b"\r\n")
        return await self.reply()

    async def drain(self) -> None:
        await asyncio.sleep(0)  # other connections get a turn, however fast the next hop reads
        while self._paused:
            await self._event()

    async def start_tls(self, context: ssl.SSLContext, name: str) -> None:
        self.send(b"", replies=0)  # fails if plain text has followed the go-ahead
        secured = await self._loop.start_tls(self._transport, self, context, server_hostname=name)
        self._transport = cast(asyncio.Transport, secured)

    def quit(self) -> None:
        """Not for the middle of a message, where QUIT would be text."""
        if not self.error and not self._transport.is_closing():
            self.error = HopError("the connection to the next hop is closed")
            self._transport.write(b"QUIT\r\n")
            self._transport.close()

    def abort(self) -> None:
        self._fail(HopError("the connection to the next hop is closed"))

    def _event(self) -> asyncio.Future[None]:
        if self.error:
            raise self.error
        self._active = monotonic()
        self._waiter = self._loop.create_future()
        return self._waiter

    def _wake(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter and not waiter.done():
            self._active = monotonic()
            waiter.set_result(None)

    def _fail(self, error: HopError) -> None:
        if not self.error:
            self.error = error
            self._transport.abort()
        self._wake()

    def _watch(self) -> None:
        """One slow tick costs less than a timer for each command."""
        waited = monotonic() - self._active
        if self._waiter and waited > self._timeout:
            self._fail(HopTimeoutError(f"the next hop took over {self._timeout:g} s"))
        elif self.idle_limit is not None and waited > self.idle_limit:
            self.quit()
        if not self.error:
            self._loop.call_later(WATCH_SECONDS, self._watch)
