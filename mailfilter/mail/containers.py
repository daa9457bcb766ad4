"""Text that arrives wrapped: in an S/MIME signature, a calendar invitation, or flowed lines."""

import re

_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")
_DATA = bytes.fromhex("06092a864886f70d010701")
_OCTET_STRING, _CONSTRUCTED = 0x04, 0x20
_MAX_CHUNKS = 2000

_CALENDAR_TEXT = re.compile(
    r'\n(?:SUMMARY|DESCRIPTION|LOCATION|COMMENT|URL)(?:;(?:[^\n:"]++|"[^\n"]*+")*+)?:(.*+)', re.I
)
_ALARM = re.compile(r"\nBEGIN:VALARM\n(?:(?!END:|BEGIN:).*+\n)*+END:VALARM", re.I)
_CALENDAR_ESCAPES = (("\\\\", "\0"), ("\\n", "\n"), ("\\N", "\n"), ("\\,", ","), ("\\;", ";"), ("\0", "\\"))


def signed_content(data: bytes) -> bytes:
    """The MIME entity inside an opaque signature (RFC 5652, 5.2), or nothing. The signature is not checked.

    ASN.1 libraries refuse data that the scan budget has cut short, so the chunks are collected here.
    """
    position = data.find(_DATA, 0, 500)
    if position < 0 or _SIGNED_DATA not in data[:position]:
        return b""
    position += len(_DATA)
    chunks = []
    for number in range(_MAX_CHUNKS):
        if position + 2 > len(data):
            break
        tag, length = data[position : position + 2]
        position += 2
        if length & 0x80:
            start, position = position, position + (length & 0x7F)
            length = int.from_bytes(data[start:position])
        if tag == _OCTET_STRING:
            chunks.append(data[position : position + length])
            position += length
        elif tag != (0xA0 if number == 0 else _OCTET_STRING | _CONSTRUCTED):
            break
    return b"".join(chunks)


def calendar_text(calendar: str) -> str:
    """What an invitation shows (RFC 5545): its title, description and place."""
    unfolded = calendar.replace("\n ", "").replace("\n\t", "")
    text = "\n".join(_CALENDAR_TEXT.findall(_ALARM.sub("", unfolded)))
    for escaped, plain in _CALENDAR_ESCAPES:
        text = text.replace(escaped, plain)
    return text or calendar


def unflowed(text: str) -> str:
    """Join the lines of `format=flowed; delsp=yes` (RFC 3676), which may break inside a word."""
    text = f"\n{text}".replace("\n-- \n", "\n--\n").replace(" \n>", "\n>")
    return text.replace("\n ", "\n").replace(" \n", "")[1:]
