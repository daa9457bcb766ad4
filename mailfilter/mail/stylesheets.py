"""The rules of a page's style sheets, and for which readers they hold."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from mailfilter.mail.styles import DECLARATION, without_noise

_MAX_RULES = 6000
_NARROWEST, _WIDEST = 280, 2560
"""The widths of readers' screens, in pixels."""

_PIECE = re.compile(r"([^{}]*+)(?:\{([^{}]*+)\}|([{}])|\Z)")
_MAY_HIDE = re.compile(
    r";\s*+(?:color|background(?:-color)?\s*+:|display\s*+:\s*+none|visibility|opacity|overflow|position"
    r"|font(?:-size)?\s*+:\s*+[012]?(?!\d)|(?:max-)?(?:height|width)\s*+:\s*+[01](?!\d)|(?:[\w-]*left|top|text-indent)\s*+:\s*+-)"
)
_HIDING_VALUE = re.compile(r"(?:none|hidden|transparent|0[a-z%]*)\s*(?:!|\Z)")
_MEDIA_WIDTH = re.compile(r"\(\s*+(min|max)-(?:device-)?width\s*+:\s*+(\d{1,9})(?:px)?\s*+\)")


class Applies(IntEnum):
    NEVER = 0
    SOMETIMES = 1
    ALWAYS = 2


class Rule(NamedTuple):
    position: int
    selectors: str
    declarations: str
    applies: Applies


class Sheet(NamedTuple):
    hiding: list[Rule]
    """The rules that may hide text from every reader."""
    others: list[Rule]
    """These matter only for text that would otherwise be hidden."""


def sheet_of(css: str, share: float) -> Sheet | None:
    """None if there are too many rules for this page's `share` of the time for one message."""
    if len(css) > 100 and css.count("{") + css.count("}") > 2 * _MAX_RULES * share:
        return None
    return (_cached_sheet if len(css) < 30_000 else _sheet)(css)


def showing_only(declarations: str) -> str:
    """For a rule that holds for some readers only: it can undo any hiding, and hides nothing itself."""
    found = DECLARATION.findall(f";{declarations}")
    return ";".join(
        [f"{name}:?{'!' * ('!' in value)}" for name, value in found if not _HIDING_VALUE.match(value)]
    )


def _sheet(css: str) -> Sheet:
    sheet, scopes = Sheet([], []), [Applies.ALWAYS]
    pieces = _PIECE.findall(without_noise(css).replace("<!--", "").replace("-->", ""))
    for position, (prelude, declarations, brace) in enumerate(pieces):
        if brace == "}":
            del scopes[max(len(scopes) - 1, 1) :]
            continue
        prelude, applies = prelude.rpartition(";")[2].strip(), scopes[-1]
        if brace:
            scopes.append(min(applies, _applies(prelude[:500].lower())))
            declarations = "all:?!"  # Rules nested in a rule are not understood, and may show anything.
        if applies and declarations and prelude[:1] != "@":
            declarations = declarations.lower()
            hides = applies is Applies.ALWAYS and _MAY_HIDE.search(f";{declarations}")
            (sheet.hiding if hides else sheet.others).append(Rule(position, prelude, declarations, applies))
    return sheet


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
