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
TOTAL_BYTES = 768 * 1024
SECTIONS = 2000
SEARCH_BYTES = 32 * 1024 * 1024
_CHUNK = 256 * 1024

_PREFIX = re.compile(rb"(?:\xef\xbb\xbf)?(?:From [^\n:][^\n]*\n)?")
_BLANK_LINE = re.compile(rb"\n\r?\n")


def within_budget(raw: Buffer) -> bytes:
    """The part of `raw` that is scanned, with LF line ends and no byte-order mark or mbox `From ` line.

    The result does not depend on the line ends or on the length of the header, and is its own result.
    """
    start = prefix.end() if (prefix := _PREFIX.match(raw)) else 0
    if len(raw) <= SECTION_BYTES:
        return _unix(bytes(raw[start:]))
    blank = _BLANK_LINE.search(raw, start, _CHUNK * 8)
    header = _section(raw, start, blank.start() + 1, SECTION_BYTES) + b"\n" if blank else b""
    start = blank.end() if blank else start
    sections: list[bytes] = []
    spent = 0
    while start < min(len(raw), SEARCH_BYTES) and spent < TOTAL_BYTES and len(sections) < SECTIONS:
        end = _next_dashes(raw, start)
        sections.append(
            _section(raw, start, end, SECTION_BYTES if spent < AMPLE_BYTES else LATE_SECTION_BYTES)
        )
        spent += len(sections[-1])
        start = end
    return header + b"".join(sections)


def _unix(data: bytes) -> bytes:
    return b"\n".join((data + b".").splitlines())[:-1] if b"\r" in data else data


def _section(raw: Buffer, start: int, end: int, limit: int) -> bytes:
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
        if b"-" in chunk and (found := chunk.find(b"\n--")) >= 0:
            return start + found + 1
        start += size
        size = min(size * 4, _CHUNK)
    return len(raw)
