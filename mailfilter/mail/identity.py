"""The digest by which the store and the history know a message.

Stores keep it for years, and of a forgotten message they keep nothing else. So what this module computes
must never change, and it shares no code with the reading of text, subjects and links, which does change.
"""

import binascii
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256

import webencodings

DIGITS = 40
BODY_BYTES = 112 * 1024
"""Only this much of the body counts. The scan budget must keep it, or a stored copy would differ."""
_FIELD_BYTES = 2000
_MAX_DEPTH = 8
_MAX_PARTS = 50

_NAMES = (b"from", b"to", b"subject", b"date", b"message-id")
_HEADER = re.compile(rb"(?:(?:[!-9;-~]++[ \t]*+:|[ \t]|>From ).*+(?:\n|\Z))*+")
_FIELD = re.compile(
    rb"\n(?=[cdfmst])(%b|content-type|content-transfer-encoding)[ \t]*:(.*+(?:\n[ \t].*+)*+)"
    % b"|".join(_NAMES),
    re.I,
)
_ENCODED_WORD = re.compile(rb"=\?([\w.:-]+)\?([bq])\?([^?]*)\?=", re.I)
_TAGS = re.compile(
    rb"(?:(?:\[[^\]]{0,60}\]|\{[^}]{0,60}\}|\([^)]{0,60}\)|<[^>]{0,60}>|\*++[^*]{0,60}\*++):?"
    rb"|(?:spam|external|ext):)*+",
    re.I,
)
_BOUNDARY = re.compile(rb'boundary\s*=\s*(?:"([^"]+)"|([^\s;"]+))', re.I)
_QUOTED_FROM = re.compile(rb"\n>+From ")
_MAY_BE_QUOTED = re.compile(rb"From (?<=>From )")  # twice as quick as `in`, since HTML is full of `>`
_SPACE = b" \t\r\n"


def identity_of(scanned: bytes) -> str:
    """The digest of a message with LF line ends.

    It leaves out what differs between copies: the fields that delivery adds, tags before the subject, white
    space, transfer encodings, MIME boundaries, and an mbox's quoting.
    """
    fields, body = _split(scanned)
    if not fields:  # a document, whose first lines may merely look like fields
        body = scanned
    digest = sha256()
    for name in _NAMES:
        value = _ENCODED_WORD.sub(_decoded_word, fields.get(name, b"")).translate(None, _SPACE + b'"')
        digest.update((_TAGS.sub(b"", value, count=1) if name == b"subject" else value) + b"\n")
    if _MAY_BE_QUOTED.search(body):
        body = _QUOTED_FROM.sub(b"\nFrom ", b"\n" + body)[1:]
    for content in _contents(fields, body[:BODY_BYTES], _MAX_DEPTH):
        digest.update(content.translate(None, _SPACE + b">"))
    return digest.hexdigest()[:DIGITS]


def _split(entity: bytes) -> tuple[dict[bytes, bytes], bytes]:
    """The first value of each field that matters here, and the body."""
    end = header.end() if (header := _HEADER.match(entity)) else 0
    found = _FIELD.findall(b"\n" + entity[:end])
    return {name.lower(): value[:_FIELD_BYTES] for name, value in reversed(found)}, entity[end:]


def _contents(fields: dict[bytes, bytes], body: bytes, depth: int) -> Iterator[bytes]:
    """The decoded content of each part."""
    if depth and (boundary := _BOUNDARY.search(fields.get(b"content-type", b""))):
        preamble, *parts = (b"\n" + body).split(b"\n--" + (boundary[1] or boundary[2]), _MAX_PARTS)
        yield preamble  # it is the whole body if no delimiter matches
        for part in parts:
            yield from _contents(*_split(part.partition(b"\n")[2]), depth - 1)
        return
    encoding = fields.get(b"content-transfer-encoding", b"").lower()
    if b"base64" in encoding:
        yield _from_base64(body)
    else:
        yield binascii.a2b_qp(body) if b"quoted-printable" in encoding else body


def _decoded_word(word: re.Match[bytes]) -> bytes:
    data = _from_base64(word[3]) if word[2] in b"bB" else binascii.a2b_qp(word[3], header=True)
    text: str = webencodings.decode(data, webencodings.lookup(word[1].decode()) or webencodings.UTF8)[0]
    return text.encode()


def _from_base64(data: bytes) -> bytes:
    """Releases of Python disagree on what follows the padding, so that is kept as it stands."""
    encoded, _, rest = data.partition(b"=")
    with suppress(binascii.Error):
        return binascii.a2b_base64(encoded + b"==") + rest.lstrip(b"=" + _SPACE)
    return data
