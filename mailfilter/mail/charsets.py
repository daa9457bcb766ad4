"""Turning the bytes of a body or a header field into text."""

import binascii
import re
from itertools import groupby

import webencodings

_ENCODED_WORD = re.compile(r"=\?([^?\s]{1,60})\?([bBqQ])\?([^?]*)\?=(?:\s+(?==\?))?")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/=]+")


def as_text(content: bytes, charset: str = "") -> str:
    encoding = (charset and webencodings.lookup(charset)) or webencodings.UTF8
    text: str = webencodings.decode(content, encoding, errors="backslashreplace")[0]
    return text


def from_base64(content: bytes) -> bytes:
    """Decode as mail readers do, whatever the padding and whatever junk lies between the letters."""
    runs = _NOT_BASE64.sub(b"", content).split(b"=")
    return b"".join([binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs])


def decode_words(value: str) -> str:
    """Decode RFC 2047's encoded words, even if they touch other text or split a character between them."""
    if "=?" not in value:
        return value
    first, *rest = _ENCODED_WORD.split(value)
    pieces: list[tuple[str, bytes]] = [("utf-8", first.encode())]
    for label, method, word, plain in zip(*[iter(rest)] * 4, strict=True):
        data = word.encode()
        data = from_base64(data) if method in "bB" else binascii.a2b_qp(data, header=True)
        pieces.append((label.lower().partition("*")[0], data))
        if plain:
            pieces.append(("utf-8", plain.encode()))
    runs = groupby(pieces, key=lambda piece: piece[0])
    return "".join([as_text(b"".join([data for _, data in run]), label) for label, run in runs])
