"""Rewriting MIME that readers put up with, so that the parser reads it as they do."""

import re
from hashlib import blake2b

SLOPPY_BASE64 = "base64 "
"""With its space, the parser does not know this transfer encoding, and so leaves it for us to decode."""
FIELD_NAME = r"[A-Za-z0-9_!#$%&'*+^`|~.-]++"
MIME_TYPE = re.compile(r"[\w.+-]++/[\w.+-]++")
_MAX_EDITS = 1000

_FIELD = rf"(?:{FIELD_NAME}[ \t]*+:(?!//)|[ \t]).*+\n"
_UNFOLDED = r"(?:(?<=;\n)[\w*-]++=.*+\n|(?!--).++\n(?=content-[\w-]++:))"
"""A line of a header that lacks its leading space."""
_PART_HEADER = re.compile(
    rf"^content-[\w-]++[ \t]*+:.*+\n(?:{_FIELD}|{_UNFOLDED})*+\n?".encode(), re.I | re.M
)
_NOT_A_FIELD = re.compile(rf"\n(?!{_FIELD}|\n|\Z)".encode())
_MIME_FIELD = re.compile(
    rb"^content-(type|transfer-encoding|disposition)[ \t]*:(.*+(?:\n[ \t].*+)*+)", re.I | re.M
)
_SENTENCE = re.compile(rb"\n(?!(?:from|to|cc|subject|date|sender|received|references):)\w++:.*+\n\Z", re.I)
"""A last line such as `Winner: you`, which only looks like a field."""
_COMMENT = re.compile(r'("[^"]*+")|\([^()]*+\)')
_PARAMETER = re.compile(r'(?<![\w*-])([\w*-]++)\s*+=\s*+(?:("[^"]*+")|"?([^\s;]*+))')
"""A quote that is never closed is left out."""
_DELIMITER_END = rb"(?=(?:--)?[ \t]*+(?:\n|\Z))"
_ENDS_DELIMITER = re.compile(_DELIMITER_END)
_ATTACHED_MESSAGE = re.compile(rb"\ncontent-type[ \t]*:\s{0,80}message/rfc822", re.I)


def with_plain_fields(data: bytes) -> bytes:
    """Give each part's header its blank line, and its MIME fields their standard form."""
    return _PART_HEADER.sub(_plain_header, data, count=_MAX_EDITS)


def with_gaps(data: bytes, boundary: bytes) -> bytes:
    """Put a blank line before the text of each part that has no header."""
    start = rb"(\n--%b[ \t]*+\n(?:%b)*+)(?!\n)" % (re.escape(boundary), _FIELD.encode())
    return re.sub(start, rb"\1\n", data, count=_MAX_EDITS)


def with_messages_as_text(data: bytes, after: int = 0) -> bytes:
    """Have the parser take attached messages for plain text, but for the first `after` of them."""
    pieces = _ATTACHED_MESSAGE.split(b"\n" + data, _MAX_EDITS)
    if len(pieces) <= after + 1:
        return data
    kept = b"\nContent-Type: message/rfc822".join(pieces[: after + 1])
    return b"\nContent-Type: text/plain".join([kept, *pieces[after + 1 :]])[1:]


def as_one_text(data: bytes) -> bytes:
    return b"Content-Type: text/plain\n" + data


def has_lookalike(data: bytes, boundary: bytes) -> bool:
    """The parser takes any line that merely starts with a boundary for a delimiter."""
    lines = data.split(b"\n--" + boundary, _MAX_EDITS)[1:]
    return not all(map(_ENDS_DELIMITER.match, lines))


def with_fresh_boundary(data: bytes, boundary: bytes) -> bytes:
    """Give the true delimiters, and their declaration, a name that no line of the message starts with."""
    fresh = blake2b(boundary + data[:: len(data) // 5000 + 1], digest_size=12).hexdigest().encode()
    old = re.escape(boundary)
    data = re.sub(rb"\n--" + old + _DELIMITER_END, b"\n--" + fresh, data, count=_MAX_EDITS)
    declaration = rb'=\s{0,80}(?:"%b"|%b(?=[\s;]))' % (old, old)
    return re.sub(declaration, b"=" + fresh, data, count=_MAX_EDITS)


def _plain_header(header: re.Match[bytes]) -> bytes:
    fields = _MIME_FIELD.sub(_plain_field, _NOT_A_FIELD.sub(b"\n ", header[0]), count=5)
    if fields.endswith(b"\n\n"):
        return fields
    end = sentence.start() + 1 if (sentence := _SENTENCE.search(fields)) else len(fields)
    return fields[:end] + b"\n" + fields[end:]


def _plain_field(field: re.Match[bytes]) -> bytes:
    name, value = field[1].decode().lower(), field[2].decode("latin-1")
    if name == "transfer-encoding":
        value = value.lower()
        value = SLOPPY_BASE64 if "base64" in value else "quoted-printable" if "quoted-p" in value else "8bit"
    elif name == "type":
        value = _COMMENT.sub(r"\1", " ".join(value.split())[:1000], count=8) if "(" in value else value[:1000]
        kind = MIME_TYPE.search(re.sub(r"\s*/\s*", "/", value.partition(";")[0][:200], count=1))
        parameters = [f"{key}={quoted or bare}" for key, quoted, bare in _PARAMETER.findall(value)]
        value = "; ".join([kind[0] if kind else "text/plain", *parameters])
    return f"Content-{name}: {value}".encode("latin-1")
