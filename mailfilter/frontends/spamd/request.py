"""A spamd request: a command line and headers, as in HTTP, and then the message."""

import re
from typing import NamedTuple, Self

from mailfilter.store.lesson import Label

LONGEST_HEAD = 8192
HEAD_END = re.compile(rb"\n\r?\n")
COMMAND = re.compile(
    rb"(CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|TELL|PING|SKIP) SPAMC/([0-9]\.[0-9])\r?"
)


class RequestError(Exception):
    """Its text is the status line's: a code from sysexits.h, then words."""


class Request(NamedTuple):
    command: bytes
    version: bytes
    headers: dict[bytes, bytes]
    length: int | None
    """Without one, the message ends where the client stops writing."""

    @classmethod
    def parse(cls, head: bytes) -> Self:
        first, *lines = head.split(b"\n")
        if not (match := COMMAND.fullmatch(first)):
            raise RequestError("76 EX_PROTOCOL: not a spamd command")
        headers = {}
        for line in lines:
            name, _, value = line.partition(b":")
            headers[name.lower()] = value.strip()
        length = headers.get(b"content-length")
        if length is not None and not (length.isdigit() and len(length) < 20):
            raise RequestError("76 EX_PROTOCOL: bad Content-length")
        if headers.get(b"compress", b"zlib") != b"zlib":
            raise RequestError("76 EX_PROTOCOL: only zlib compression is known")
        return cls(match[1], match[2], headers, None if length is None else int(length))

    def lesson(self) -> tuple[Label, bytes]:
        """What a TELL teaches, and the header that confirms it. There is no remote database to tell."""
        if b"local" in self.headers.get(b"set", b""):
            kind = self.headers.get(b"message-class", b"").lower()
            if kind in (b"ham", b"spam"):
                return "spam" if kind == b"spam" else "ham", b"DidSet: local"
        elif b"local" in self.headers.get(b"remove", b""):
            return "forget", b"DidRemove: local"
        raise RequestError("76 EX_PROTOCOL: TELL needs Set: local with a Message-class, or Remove: local")
