"""Virus scanning by a running clamd (see clamd(8), INSTREAM)."""

import asyncio
import re
import socket
from contextlib import suppress

from mailfilter import Envelope, Facts, Message

CHUNK = 256 * 1024
REPLY = re.compile(r"stream: (?:OK|(?P<name>[!-~]{1,200}) FOUND)")
TOO_LARGE = "INSTREAM size limit exceeded"
GUESSES = ("Heuristics.", "PUA.")
"""What clamd reports of links, encrypted files and unwanted programs. Good mail sets these off too."""


class ClamdError(Exception):
    """clamd cannot be reached, or could not scan."""


class ClamAv:
    """Has clamd scan the message. Give `host` and `port`, or the `path` of its socket."""

    def __init__(self, host: str = "127.0.0.1", port: int = 3310, path: str = "") -> None:
        self._host, self._port, self._path = host, port, path

    async def __call__(self, message: Message, envelope: Envelope) -> Facts:
        try:
            reply = await self._scan(message)
        except OSError as error:
            place = self._path or f"{self._host}:{self._port}"
            raise ClamdError(f"no answer from clamd at {place}: {error.strerror or error}") from error
        if reply.startswith(TOO_LARGE):
            return {"clamav:too-large": ""}
        if not (match := REPLY.fullmatch(reply)):
            raise ClamdError(f"clamd answered {reply[:100]!r}")
        name = match["name"]
        return {"virus": name} if name and not name.startswith(GUESSES) else {}

    async def _scan(self, message: Message) -> str:
        loop = asyncio.get_running_loop()
        family = socket.AF_UNIX if self._path else socket.AF_INET6 if ":" in self._host else socket.AF_INET
        with socket.socket(family) as clamd:
            clamd.setblocking(False)
            await loop.sock_connect(clamd, self._path or (self._host, self._port))
            with suppress(ConnectionError):  # past its size limit, clamd says so and hangs up
                await loop.sock_sendall(clamd, b"zINSTREAM\0")
                for start in range(0, len(message.raw), CHUNK):
                    chunk = bytes(message.raw[start : start + CHUNK])
                    await loop.sock_sendall(clamd, len(chunk).to_bytes(4) + chunk)
                await loop.sock_sendall(clamd, bytes(4))
            return (await loop.sock_recv(clamd, 1024)).rstrip(b"\0").decode(errors="replace")
