"""Reading one request with llhttp. Exim's request differs from HTTP only in its first line."""

import re
from collections.abc import Callable
from http import HTTPStatus
from urllib.parse import parse_qs

import httptools

from mailfilter.api.envelope import Envelope
from mailfilter.frontends.client import UNKNOWN
from mailfilter.mail.recipients import readable

LONGEST_HEAD = 512 << 10
"""There is room for a thousand recipients. It also bounds the fields that may follow a chunked body."""
FRAMING = (b"content-length", b"transfer-encoding")
LONGEST_VALUE = 320
EXIM_LINE = re.compile(rb"(?:CHECK|SYMBOLS) RSPAMC/\d\.\d\r?\n")


class HttpError(Exception):
    def __init__(self, status: HTTPStatus, text: str) -> None:
        super().__init__(text)
        self.status = status


class HttpRequest:
    """Give it the client's bytes until it is `complete`. The message goes to `keep` as it comes."""

    def __init__(self, keep: Callable[[bytes], None]) -> None:
        self._keep = keep
        self.from_exim = self.has_head = self.complete = False
        self.path = ""
        self._url = self._first_line = b""
        self._bytes_since_body = 0
        self._headers: dict[bytes, list[bytes]] = {}
        self._parser: httptools.HttpRequestParser | None = httptools.HttpRequestParser(self)

    def feed(self, data: bytes) -> None:
        """Raises HttpError at anything that is not a request."""
        self._bytes_since_body += len(data)
        if not self._first_line.endswith(b"\n"):
            data = self._with_first_line(data)
        try:
            if self._parser:
                self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            self._decline_upgrade(data[offer.args[0] :])
        except httptools.HttpParserError as error:
            if not self.complete:  # whatever follows the request is of no interest
                raise HttpError(HTTPStatus.BAD_REQUEST, "this is not an HTTP request") from error
        if not self.complete and self._bytes_since_body > LONGEST_HEAD:
            raise HttpError(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, "the request's headers are too long")

    def header(self, name: bytes) -> str:
        return readable(self._headers.get(name, [b""])[0][:LONGEST_VALUE])

    @property
    def has_body(self) -> bool:
        return any(name in self._headers for name in FRAMING)

    @property
    def password(self) -> bytes:
        given = self._headers.get(b"password") or parse_qs(self._url.partition(b"?")[2]).get(b"password")
        return given[0] if given else b""

    @property
    def sender(self) -> bytes:
        return _bare(self._headers.get(b"from", [b""])[0])

    @property
    def recipients(self) -> list[bytes]:
        """Haraka and rspamc may name only the mailbox."""
        named = self._headers.get(b"rcpt") or self._headers.get(b"deliver-to", [])
        return [address for address in map(_bare, named) if address]

    def envelope(self, peer: str, most_recipients: int) -> Envelope:
        name, user = self.header(b"hostname"), self.header(b"user")
        return Envelope(
            frontend="rspamd",
            peer=peer,
            client=self.header(b"ip").lower().removeprefix("ipv6:") or None,
            client_name="" if name.upper().encode() in UNKNOWN or name.startswith(("[", "<")) else name,
            helo=self.header(b"helo"),
            sender=readable(self.sender),
            recipients=tuple(map(readable, self.recipients[:most_recipients])),
            user=user,
            queue_id=self.header(b"queue-id"),
            outbound=bool(user),
        )

    def on_url(self, piece: bytes) -> None:
        if not self.has_head:
            self._url += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.has_head:  # a chunked body may end in more of them
            self._headers.setdefault(name.lower(), []).append(value.strip())

    def on_headers_complete(self) -> None:
        self.has_head, self.path = True, readable(self._url.partition(b"?")[0]).lower().rstrip("/")

    def on_body(self, piece: bytes) -> None:
        self._bytes_since_body = 0
        self._keep(piece)

    def on_message_complete(self) -> None:
        self.complete = True

    def on_message_begin(self) -> None:
        if self.complete:
            raise HttpError(HTTPStatus.BAD_REQUEST, "a connection carries one request")

    def close(self) -> None:
        """The parser and this refer to each other, which only a garbage collection would undo."""
        self._parser = None

    def _decline_upgrade(self, rest: bytes) -> None:
        """The parser skips the body of a client that offers HTTP/2, so another parser has to read that."""
        fields = [b"%s: %s\r\n" % (name, value) for name in FRAMING for value in self._headers.get(name, [])]
        self.complete, self._parser = False, httptools.HttpRequestParser(self)
        self.feed(b"POST / HTTP/1.1\r\n%s\r\n%s" % (b"".join(fields), rest))

    def _with_first_line(self, data: bytes) -> bytes:
        """Hold the first line back until it is whole."""
        line, end, rest = data.partition(b"\n")
        self._first_line += line + end
        if not end:
            return b""
        self.from_exim = bool(EXIM_LINE.fullmatch(self._first_line))
        return (b"POST /checkv2 HTTP/1.0\r\n" if self.from_exim else self._first_line) + rest


def _bare(address: bytes) -> bytes:
    return address.removeprefix(b"<").removesuffix(b">")[:LONGEST_VALUE]
