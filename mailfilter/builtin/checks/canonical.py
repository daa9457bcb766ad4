"""A message in the forms that DKIM signs (RFC 6376, 3.4), in time that is linear in its size."""

import re
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from mailfilter import Message

MOST_HEADER_BYTES = 96 * 1024
CHUNK = 128 * 1024
MOST_WORK = 36 << 20
"""The bytes of body that are hashed for one message, over all of its signatures."""
SQUEEZE_WORK = 6
"""How much more a chunk counts for if blanks have to be taken out of it."""
LINE_END_WORK = 16
"""What each line end counts for in a message that was saved without carriage returns."""
BLANK_LINE = re.compile(rb"\n\r?\n")
FIELD_END = re.compile(rb"\r\n(?![ \t])")
SPACE, CR, LF = b" \r\n"


class TooLargeError(Exception):
    """Hashing the body would hold up other mail."""


class BodyHash(NamedTuple):
    digest: bytes
    length: int


class Canonical:
    """`fields` has each header field whole, but for its line end, by lower-case name and from the top."""

    def __init__(self, message: Message) -> None:
        self._raw = message.raw
        blank = BLANK_LINE.search(self._raw, 0, MOST_HEADER_BYTES)
        self._body_start = blank.end() if blank else len(self._raw)
        self._bare_lf = bool(blank and len(blank[0]) == 2)
        self._hashes: dict[bool, BodyHash] = {}
        self._work = 0
        self.header_too_large = self._body_start > MOST_HEADER_BYTES
        self.fields: dict[bytes, list[bytes]] = {}
        head = b"" if self.header_too_large else bytes(self._raw[: self._body_start])
        for field in FIELD_END.split(_with_crlf(head) if head.count(b"\r\n") < head.count(b"\n") else head):
            self.fields.setdefault(field.partition(b":")[0].rstrip().lower(), []).append(field)

    def header(self, names: list[bytes], signature: bytes, relaxed: bool) -> bytes:
        """The fields that `names` pick, each from the bottom up, and then the signature's own."""
        taken: dict[bytes, int] = {}
        fields = []
        for name in names:
            count = taken[name] = taken.get(name, 0) + 1
            if count <= len(found := self.fields.get(name, ())):
                fields.append(found[-count])
        fields.append(signature)
        return b"\r\n".join(map(_relaxed_field, fields) if relaxed else fields)

    def body_hash(self, relaxed: bool) -> BodyHash:
        """Raises TooLargeError."""
        if relaxed not in self._hashes:
            self._hashes[relaxed] = self._hash_body(relaxed)
        return self._hashes[relaxed]

    def _hash_body(self, relaxed: bool) -> BodyHash:
        tail_start = max(self._body_start, len(self._raw) - CHUNK)
        end = tail_start + len(bytes(self._raw[tail_start:]).rstrip(b" \t\r\n" if relaxed else b"\r\n"))
        digest, length = sha256(), 0
        self._spend(end - self._body_start)
        for start in range(self._body_start, end, CHUNK):
            chunk = bytes(self._raw[start : min(start + CHUNK, end)])
            following = bytes(self._raw[start + len(chunk) : start + len(chunk) + 2])
            if self._bare_lf:
                self._spend(len(chunk) + chunk.count(b"\n") * LINE_END_WORK)
                chunk, following = chunk.replace(b"\n", b"\r\n"), following.replace(b"\n", b"\r\n")
            if relaxed and (b" " in chunk or b"\t" in chunk):
                chunk = self._squeezed(chunk, following)
            digest.update(chunk)
            length += len(chunk)
        if length or not relaxed:
            digest.update(b"\r\n")
            length += 2
        return BodyHash(digest.digest(), length)

    def _squeezed(self, chunk: bytes, following: bytes) -> bytes:
        """Without each blank that has another blank or the line's end after it."""
        text = (chunk + following[:2].ljust(2, b".")).replace(b"\t", b" ")
        codes = np.frombuffer(text, np.uint8)
        blank = codes == SPACE
        needless = blank[:-2] & (blank[1:-1] | ((codes[1:-1] == CR) & (codes[2:] == LF)))
        if not needless.any():
            return text[:-2]
        self._spend(len(chunk) * SQUEEZE_WORK)
        return bytes(codes[:-2][~needless].data)

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MOST_WORK:
            raise TooLargeError


def _with_crlf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


def _relaxed_field(field: bytes) -> bytes:
    name, _, value = field.partition(b":")
    return name.rstrip().lower() + b":" + b" ".join(value.split())
