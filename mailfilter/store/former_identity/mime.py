"""How release 0.1.0 took a message apart. Never change what it computes."""

import binascii
import re
from collections.abc import Iterator
from hashlib import blake2b

import webencodings
from fast_mail_parser import PyLazyMimePart, parse_email_tree

Part = PyLazyMimePart

MAX_PARTS = 1000
_ENCODED_WORDS = 2000
_BOUNDARY_REPAIRS = 4
_SLOPPY = "X-Mailfilter-Sloppy"

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.I)
_BOUNDARY = re.compile(r'boundary\s*=\s*(?:"([^"]{1,200})"|([^\s;"]{1,200}))', re.I)
_BASE64_FIELD = re.compile(rb"\ncontent-transfer-encoding[ \t]*:\s{0,80}base64", re.I)
_MESSAGE_FIELD = re.compile(rb"\ncontent-type[ \t]*:\s{0,80}message/rfc822", re.I)
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/=]+")
_DELIMITER_END = rb"(?=(?:--)?[ \t]*(?:\n|\Z))"
_ENDS_DELIMITER = re.compile(_DELIMITER_END)


def parse(data: bytes) -> Part:
    """The tree of a message with LF line ends. Raises ParseError if there is none."""
    if len(data) > 8 * _ENCODED_WORDS and data.count(b"=?") > _ENCODED_WORDS:
        *early, late = data.split(b"=?", _ENCODED_WORDS)  # they cost the parser quadratic time
        data = b"=?".join([*early, late.replace(b"=?", b"= ?")])
    root = parse_email_tree(data, mode="lazy")
    for _ in range(_BOUNDARY_REPAIRS):
        if not root.content_type.startswith(("multipart/", "message/")):
            break
        boundary = next((each for each in _boundaries(root) if _has_lookalike(data, each)), None)
        if boundary is None:
            break
        data = _rename(data, boundary)
        root = parse_email_tree(data, mode="lazy")
    return root


def lenient(data: bytes) -> bytes:
    """Rewrite a message so that the parser leaves its base64 and its attached messages undecoded."""
    data = _BASE64_FIELD.sub(f"\n{_SLOPPY}: base64".encode(), b"\n" + data.lstrip(b" \t"))
    return _MESSAGE_FIELD.sub(b"\nContent-Type: text/plain", data)[1:]


def flat(data: bytes) -> bytes:
    """Rewrite a message so that the parser takes its whole body for one text."""
    return b"Content-Type: text/plain\n" + lenient(data)


def walk(root: Part) -> Iterator[Part]:
    pending = [root]
    for _ in range(MAX_PARTS):
        if not pending:
            return
        yield (part := pending.pop())
        pending += reversed(part.children)


def decode(part: Part) -> str:
    """A text part's text. Raises ParseError if its transfer encoding is broken."""
    content = part.content or b""
    if _SLOPPY in part.headers:
        runs = _NOT_BASE64.sub(b"", content).split(b"=")
        content = b"".join(binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs)
    label = _CHARSET.search(_content_type(part))
    text = as_text(content, label[1] if label else "")
    return text.replace("\r\n", "\n") if "\r" in text else text


def as_text(content: bytes, charset: str = "") -> str:
    encoding = (charset and webencodings.lookup(charset)) or webencodings.UTF8
    text: str = webencodings.decode(content, encoding, errors="backslashreplace")[0]
    return text


def _content_type(part: Part) -> str:
    headers = part.headers
    values = headers.get("Content-Type") or next(
        (v for k, v in headers.items() if k.lower() == "content-type"), None
    )
    return values[0] if values else ""


def _boundaries(root: Part) -> Iterator[bytes]:
    for part in walk(root):
        if part.content_type.startswith("multipart/") and (found := _BOUNDARY.search(_content_type(part))):
            yield (found[1] or found[2]).encode()


def _has_lookalike(data: bytes, boundary: bytes) -> bool:
    """The parser takes any line that merely starts with a boundary for a delimiter."""
    return not all(map(_ENDS_DELIMITER.match, data.split(b"\n--" + boundary)[1:]))


def _rename(data: bytes, boundary: bytes) -> bytes:
    """Give the true delimiters, and their declaration, a name that no line of the message starts with."""
    fresh = blake2b(data, digest_size=12).hexdigest().encode()
    old = re.escape(boundary)
    data = re.sub(rb"\n--" + old + _DELIMITER_END, b"\n--" + fresh, data)
    return re.sub(
        rb'(?i:boundary)\s{0,80}=\s{0,80}(?:"%b"|%b(?=[\s;]))' % (old, old), b"boundary=" + fresh, data
    )
