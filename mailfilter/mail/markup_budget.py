"""Cutting HTML that would be slow to parse down to size, without losing its text or its links."""

import re
from itertools import islice
from typing import NamedTuple

from mailfilter.mail.markup_cost import ATTRIBUTES, is_quick
from mailfilter.mail.styles import BLOCKS

_MAX_EDITS = 3000
_TIDIED_BYTES = 200_000
_STYLED_BYTES = 256_000

_NOT_TEXT = re.compile(
    rb"""<(?=[!a-z])(?:!--(?:-?>|(?P<comment>(?:[^-]++|-(?!-!?>))*+)(?:--!?>)?)"""
    rb"""|(?P<name>style|script|title)(?=[\s/>])(?P<attributes>[^<>]*+)>"""
    rb"""(?P<content>(?:[^<]++|<(?!/(?P=name)))*+)(?:</[^>]*+>)?"""
    rb"""|[a-z][^<>]*+(?=<[!st])(?<=["'])[^>]*+)""",
    re.I,
)
_EMBEDDED_FILE = re.compile(rb";base64,[\w+/=\s]{100,}+")
_EMPTY_ELEMENT = re.compile(
    rb"<(t[dhr]|table|tbody|div|p|li|center|span|font|[biu])(?:\s[^<>]*+)?>(?:\s++|&nbsp;)*+</\1>", re.I
)
_LINK_TAG = rb"<(?:/a|a|area|base)(?=[\s/>])" + ATTRIBUTES % 12
_OTHER_TAG = rb"<(?!/?a[\s>]|area|base)[A-Za-z/!?][^<>]*+>"
_MARKUP = re.compile(
    rb"(%b)|%b(?:(?:\s++|&nbsp;)*+%b)*+|<(?:[A-Za-z/][^<>]*+>)?" % (_LINK_TAG, _OTHER_TAG, _OTHER_TAG), re.I
)
_SEPARATES = re.compile(rb"(?:\A|>)[\s&]|</?(?:%b)\b" % "|".join(BLOCKS).encode(), re.I)


class Fitted(NamedTuple):
    styled: bytes
    """The start of the page, which is quick to parse."""
    rest: bytes
    """What follows, with no tags but those of links."""
    sheets: list[tuple[bytes, bytes]]
    """The attributes and the content of each `<style>`, which are in neither of the two."""


def fitted(page: bytes, share: float) -> Fitted:
    """Drop what holds no text, and split what remains where the parser's `share` of time runs out."""
    edits = int(_MAX_EDITS * share) + 10
    page, sheets = _without_code(_EMBEDDED_FILE.sub(b",", page), edits)
    for _ in range(3):
        cut = int(_TIDIED_BYTES * share)
        page = _EMPTY_ELEMENT.sub(_gap, page[:cut], count=edits) + page[cut:]
    end = min(len(page), _STYLED_BYTES)
    while True:
        if end < len(page):
            end = max(page.rfind(b"<", 0, end), 0)
        if is_quick(page[:end], share):
            return Fitted(page[:end], _links_and_text(page[end:], edits), sheets)
        end //= 2


def unstyled(page: bytes, share: float) -> bytes:
    """A page's text and links alone, even if a comment or a `<title>` that is never closed holds them."""
    edits = int(_MAX_EDITS * share) + 10
    return _links_and_text(_without_code(page, edits)[0], edits)


def _without_code(page: bytes, edits: int) -> tuple[bytes, list[tuple[bytes, bytes]]]:
    """Take out comments, scripts, titles and style sheets. What is never closed is kept as text."""
    sheets = []

    def kept(code: re.Match[bytes]) -> bytes:
        if code["name"] is None and not code[0].startswith(b"<!"):  # It only looks like one, in an attribute.
            return b"<" + code[0][1:].replace(b"<", b"&lt;")
        inside = "comment" if code["name"] is None else "content"
        if code.end(inside) == len(page):
            return code[inside]
        if (code["name"] or b"").lower() == b"style":
            sheets.append((code["attributes"], code["content"]))
        return b""

    return _NOT_TEXT.sub(kept, page, count=edits), sheets


def _gap(markup: re.Match[bytes]) -> bytes:
    """What stands for tags that are dropped: a space, unless they may lie inside a word."""
    return b" " if len(markup[0]) > 500 or _SEPARATES.search(markup[0]) else b""


def _links_and_text(page: bytes, edits: int) -> bytes:
    """Of too many tags, the first and the last are read, so that padding cannot crowd out all else."""
    start, done = _stripped(page, 0, edits)
    if done == len(page):
        return start
    tail = max(done, page.rfind(b"<", 0, max(len(page) - edits, 0)))
    return start + b" " + _stripped(page, tail, edits)[0]


def _stripped(page: bytes, done: int, edits: int) -> tuple[bytes, int]:
    """The page from `done` on with no tags but those of links, and how far `edits` reached."""
    pieces: list[bytes] = []
    for markup in islice(_MARKUP.finditer(page, done), edits):
        pieces += page[done : markup.start()], markup[1] or (b"&lt;" if markup[0] == b"<" else _gap(markup))
        done = markup.end()
    text = page[done:].partition(b"<")[0]
    return b"".join(pieces) + text, done + len(text)
