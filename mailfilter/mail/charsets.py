"""Turning the bytes of a body or a header field into text."""

import binascii
import codecs
import re
import string
from encodings.aliases import aliases
from functools import lru_cache
from itertools import groupby

import webencodings

_ENCODED_WORD = re.compile(r"=\?([^?\s]{1,60})\?([bBqQ])\?([^?]*+)\?=(?:\s++(?==\?))?")
_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/=".encode()))
_BASE64_RUNS = 5000
_SURROGATE = re.compile("[\ud800-\udfff]")

_MAIL_CHARSETS = {name: name for name in (*aliases.values(), "cp874")} | aliases
"""Python's names for charsets, many of which mail uses and the web does not."""
_NO_CHARSETS = ("ascii", "mbcs", "rot_13", "_codec")
_SUPERSETS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}


def as_text(content: bytes, charset: str = "", likely: str = "") -> str:
    """Decode bytes. Without a known `charset` they are UTF-8, or else `likely`, or else Windows-1252."""
    if encoding := _encoding(charset):
        text: str = webencodings.decode(content, encoding)[0]
        return _SURROGATE.sub("\ufffd", text) if encoding.name == "utf_7" else text
    if content.isascii():
        return content.decode()
    from bs4.dammit import UnicodeDammit  # importing it takes 35 ms, and most mail names its charset

    names = ["utf-8", *([other.codec_info.name] if (other := _encoding(likely)) else []), "cp1252", "latin-1"]
    return UnicodeDammit(content, user_encodings=names).unicode_markup or ""


def as_utf8(content: bytes, charset: str) -> bytes:
    """What `as_text` gives, in UTF-8. Most pages are that already, and encoding them again is slow."""
    text = as_text(content, charset)
    unchanged = charset.lower() == "utf-8" and content[:1].isascii() and "\ufffd" not in text
    return content if unchanged else text.encode()


@lru_cache(maxsize=256)
def _encoding(label: str) -> webencodings.Encoding | None:
    """None for a label that is unknown, and for ASCII, which programs claim when they know no better."""
    name = _MAIL_CHARSETS.get(label.lower().removeprefix("x-").replace("windows-", "cp").replace("-", "_"))
    if (web := webencodings.lookup(label)) and web.name != "replacement" and name != "ascii":
        if web.name not in _SUPERSETS:
            return web
        name = _SUPERSETS[web.name]
    if name is None or name.endswith(_NO_CHARSETS):
        return None
    try:
        return webencodings.Encoding(name, codecs.lookup(name))
    except LookupError:
        return None


def from_base64(content: bytes) -> bytes:
    """Decode as mail readers do, whatever the padding and whatever junk lies between the letters."""
    *runs, last = content.translate(None, _NOT_BASE64).split(b"=", _BASE64_RUNS)
    runs.append(last.replace(b"=", b""))
    return b"".join(
        [binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs if run]
    )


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
