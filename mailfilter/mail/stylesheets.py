"""The rules of a page's style sheets, and for which readers they hold."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import chain, starmap
from typing import NamedTuple, TypeAlias

from mailfilter.mail.css import DECLARATION, without_noise

_MAX_RULES = 6000
_NARROWEST, _WIDEST = 280, 2560
"""The widths of readers' screens, in pixels."""

_PIECE = re.compile(r"([^{}]*+)(?:\{([^{}]*+)\}|([{}])|\Z)")
_MAY_HIDE = re.compile(
    r";\s*+(?:(?:color|background(?:-color)?)\s*+:(?!\s*+(?:inherit|none))|display\s*+:\s*+none|opacity|transform"
    r"|(?:visibility|overflow[\w-]*+)\s*+:\s*+(?:h|c)|position|(?:[\w-]*left|top|text-indent)\s*+:\s*+-"
    r"|(?:font(?:-size)?|(?:max-)?(?:height|width))\s*+:\s*+(?:[012](?!\d)|\.|\d%))"
)
_HIDING_VALUE = re.compile(r"(?:none|hidden|transparent|0[a-z%]*)\s*")
_MEDIA_WIDTH = re.compile(r"\(\s*+(min|max)-(?:device-)?width\s*+:\s*+(\d{1,9})(?:px)?\s*+\)")


class Applies(IntEnum):
    NEVER = 0
    SOMETIMES = 1
    ALWAYS = 2


Rule: TypeAlias = tuple[int, str, str, Applies]
"""Its position in the sheet, its selectors, its declarations, and for whom it holds."""


Styles: TypeAlias = tuple[tuple[str, str], ...]
"""The `media` attribute and the content of each `<style>`."""


class StyleSheet(NamedTuple):
    hiding: list[Rule]
    """The rules that may hide text from every reader."""
    others: list[Rule]
    """These matter only for text that would otherwise be hidden."""


def sheet_of(styles: Styles, share: float) -> StyleSheet | None:
    """None if there are too many rules for this page's `share` of the time for one message."""
    size, braces = sum([len(css) + len(media) for media, css in styles]), 2 * _MAX_RULES * share
    if size > braces and sum([4 + css.count("{") + css.count("}") for _, css in styles]) > braces:
        return None
    return (_cached_sheet if size < 30_000 else _sheet)(styles)


def showing_only(declarations: str) -> str:
    """For a rule that holds for some readers only: it can undo any hiding, and hides nothing itself."""
    found = DECLARATION.findall(declarations)
    return ";".join([f"{name}:?{mark}" for name, value, mark in found if not _HIDING_VALUE.fullmatch(value)])


def _sheet(styles: Styles) -> StyleSheet:
    sheet, always = StyleSheet([], []), Applies.ALWAYS
    for position, (selectors, declarations, applies) in enumerate(
        chain.from_iterable(starmap(_rules, styles))
    ):
        rules = sheet.hiding if applies is always and _MAY_HIDE.search(declarations) else sheet.others
        rules.append((position, selectors, declarations, applies))
    return sheet


def _rules(media: str, css: str) -> Iterator[tuple[str, str, Applies]]:
    applies = _applies(f"@media {media[:300].lower()}")
    outer: list[Applies] = []
    stray = False
    for prelude, declarations, brace in _PIECE.findall(
        without_noise(css).replace("<!--", "").replace("-->", "")
    ):
        if brace == "}":
            stray = not outer
            applies = outer.pop() if outer else applies
            continue
        statements, semicolon, prelude = prelude.rpartition(";")
        prelude = prelude.strip()
        if brace:
            declarations = "all:?!"  # Rules nested in a rule are not understood, and may show anything.
            outer.append(applies)
            applies = min(applies, _applies(prelude[:300].lower()))
        if applies and declarations and prelude[:1] != "@":
            # Browsers take a stray brace or semicolon for part of the next selector.
            doubtful = stray or (semicolon and "@" not in statements)
            yield prelude, f";{declarations.lower()}", Applies.SOMETIMES if doubtful else applies
        stray = False


_cached_sheet = lru_cache(maxsize=256)(_sheet)


@lru_cache(maxsize=256)
def _applies(prelude: str) -> Applies:
    """For which readers the rules in a block hold."""
    if prelude.startswith("@media"):
        queries = prelude.removeprefix("@media").split(",")
        return max(map(_media_applies, queries)) if len(queries) < 6 else Applies.SOMETIMES
    return Applies.NEVER if "keyframes" in prelude[:20] else Applies.SOMETIMES


def _media_applies(query: str) -> Applies:
    words = set(_MEDIA_WIDTH.sub("", query).split()) - {"only", "and", "screen", "all"}
    if "not" in words:
        return Applies.ALWAYS if words == {"not", "print"} else Applies.SOMETIMES
    if not words.isdisjoint(("print", "speech", "aural")):
        return Applies.NEVER
    applies = Applies.SOMETIMES if words else Applies.ALWAYS
    for bound, pixels in _MEDIA_WIDTH.findall(query):
        fits = int(pixels).__le__ if bound == "min" else int(pixels).__ge__
        applies = min(applies, Applies(fits(_NARROWEST) + fits(_WIDEST)))
    return applies
