"""The scan budget: which bytes of a message are read, however large it is."""

import mmap
import re
from typing import TypeAlias

Buffer: TypeAlias = bytes | bytearray | memoryview | mmap.mmap

SECTION_BYTES = 128 * 1024
"""Read from the header, and from each stretch of the body between lines that start with `--`."""
AMPLE_BYTES = 384 * 1024
LATE_SECTION_BYTES = 16 * 1024
"""Read from each stretch once AMPLE_BYTES are spent, so that attachments cannot crowd out later text."""
SPARE_BYTES = 480 * 1024
"""Shared by HTML and signed parts that need more: pictures and style sheets may come before the text."""
TOTAL_BYTES = 768 * 1024
SECTIONS = 2000
SEARCH_BYTES = 32 * 1024 * 1024
_CHUNK = 256 * 1024

_PREFIX = re.compile(rb"(?:\xef\xbb\xbf)?(?:From [^\n:][^\n]*\n)?")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_CONTENT_TYPE = re.compile(
    rb"\ncontent-type[ \t]*:(?P<roomy>[^;]{0,80}?(?:text/html|pkcs7-mime|message/))?", re.I
)
_PART_HEADER_BYTES = 2000


def within_budget(raw: Buffer) -> bytes:
    """The part of `raw` that is scanned, with LF line ends and no byte-order mark or mbox `From ` line.

    The result does not depend on the line ends or on the length of the header, and is its own result.
    """
    if len(raw) <= SECTION_BYTES:
        return whole(raw)
    start = _start(raw)
    blank = _BLANK_LINE.search(raw, start, _CHUNK * 8)
    header = _head(raw, start, blank.start() + 1, SECTION_BYTES) + b"\n" if blank else b""
    start = blank.end() if blank else start
    sections: list[bytes] = []
    spent, spare, roomy = 0, SPARE_BYTES, _needs_room(b"\n" + header, False)
    while start < min(len(raw), SEARCH_BYTES) and spent < TOTAL_BYTES:
        end = _next_dashes(raw, start) if len(sections) < SECTIONS else len(raw)
        roomy = _needs_room(_head(raw, start, end, _PART_HEADER_BYTES), roomy)
        limit = SECTION_BYTES if spent < AMPLE_BYTES else LATE_SECTION_BYTES
        sections.append(section := _section(raw, start, end, limit + spare * roomy))
        spent += min(len(section), limit)
        spare -= max(len(section) - limit, 0)
        start = end
    return header + b"".join(sections)


def whole(raw: Buffer) -> bytes:
    """All of a message, with LF line ends and no byte-order mark or mbox `From ` line."""
    return _unix(bytes(raw[_start(raw) :]))


def _start(raw: Buffer) -> int:
    return prefix.end() if (prefix := _PREFIX.match(raw)) else 0


def _needs_room(head: bytes, otherwise: bool) -> bool:
    """A stretch that declares no type goes on from the one before it."""
    return bool(declared["roomy"]) if (declared := _CONTENT_TYPE.search(head)) else otherwise


def _unix(data: bytes) -> bytes:
    return b"\n".join((data + b".").splitlines())[:-1] if b"\r" in data else data


def _section(raw: Buffer, start: int, end: int, limit: int) -> bytes:
    """The stretch itself, or else its start and its end: padding of any length may come before the text."""
    data = _unix(bytes(raw[start : min(end, start + 2 * limit + 2)]))
    if len(data) <= limit:
        return data
    size = limit // 20
    tail = _unix(bytes(raw[end - 2 * size - 2 : end]))[-size:]
    return _head(data, 0, len(data), limit - size) + tail[tail.find(b"\n", 0, 200) + 1 :].lstrip(b"-")


def _head(raw: Buffer, start: int, end: int, limit: int) -> bytes:
    data = _unix(bytes(raw[start : min(end, start + 2 * limit + 2)]))
    if len(data) <= limit:
        return data
    # A cut at a line's end keeps base64 whole.
    cut = data.rfind(b"\n", limit - 1000, limit)
    return data[: cut if cut > 0 else limit - 1] + b"\n"


def _next_dashes(raw: Buffer, start: int) -> int:
    """Where the next line that starts with `--` begins, or the end."""
    size = 1024
    while start < min(len(raw), SEARCH_BYTES):
        chunk = bytes(raw[start : start + size + 2])
        # Looking for one byte is many times quicker, and base64 has no dashes.
        # Among many dashes, searching backwards is much quicker too.
        if b"-" in chunk and chunk.rfind(b"\n--") >= 0:
            return start + chunk.find(b"\n--") + 1
        start += size
        size = min(size * 4, _CHUNK)
    return len(raw)
