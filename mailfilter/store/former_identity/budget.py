"""Which bytes of a message release 0.1.0 read. Never change what it computes."""

import re

SECTION_BYTES = 128 * 1024
AMPLE_BYTES = 384 * 1024
LATE_SECTION_BYTES = 16 * 1024
TOTAL_BYTES = 768 * 1024
SECTIONS = 2000
SEARCH_BYTES = 32 * 1024 * 1024
_CHUNK = 256 * 1024

_PREFIX = re.compile(rb"(?:\xef\xbb\xbf)?(?:From [^\n:][^\n]*\n)?")
_BLANK_LINE = re.compile(rb"\n\r?\n")


def within_budget(raw: bytes) -> bytes:
    start = prefix.end() if (prefix := _PREFIX.match(raw)) else 0
    if len(raw) <= SECTION_BYTES:
        return _unix(raw[start:])
    blank = _BLANK_LINE.search(raw, start, _CHUNK * 8)
    header = _section(raw, start, blank.start() + 1, SECTION_BYTES) + b"\n" if blank else b""
    start = blank.end() if blank else start
    sections: list[bytes] = []
    spent = 0
    while start < min(len(raw), SEARCH_BYTES) and spent < TOTAL_BYTES and len(sections) < SECTIONS:
        end = raw.find(b"\n--", start) + 1 or len(raw)
        sections.append(
            _section(raw, start, end, SECTION_BYTES if spent < AMPLE_BYTES else LATE_SECTION_BYTES)
        )
        spent += len(sections[-1])
        start = end
    return header + b"".join(sections)


def _unix(data: bytes) -> bytes:
    return b"\n".join((data + b".").splitlines())[:-1] if b"\r" in data else data


def _section(raw: bytes, start: int, end: int, limit: int) -> bytes:
    data = _unix(raw[start : min(end, start + 2 * limit + 2)])
    if len(data) <= limit:
        return data
    # A cut at a line's end keeps base64 whole.
    cut = data.rfind(b"\n", limit - 1000, limit)
    return data[: cut if cut > 0 else limit - 1] + b"\n"
