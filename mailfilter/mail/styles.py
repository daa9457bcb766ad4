"""What an element's CSS declarations do to whether its text can be read.

A value that is not understood hides nothing, so that doubtful text shows.
"""

import re
from functools import lru_cache
from typing import NamedTuple, TypedDict

from mailfilter.mail.colours import CLEAR, WHITE, Colour, alike, colour_of

# fmt: off
_BOXES = frozenset((
    "address", "article", "aside", "blockquote", "body", "center", "dd", "details", "div", "dl", "dt",
    "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr",
    "legend", "li", "main", "nav", "ol", "p", "pre", "section", "summary", "ul",
))
# fmt: on
BLOCKS = _BOXES | {"br", "button", "caption", "option", "table", "td", "textarea", "th", "tr"}
"""The elements whose text is set apart from the words around them."""
UNRENDERED = frozenset(("script", "style", "title", "iframe", "noembed", "noframes"))
_DEFAULTS = {
    # A table inherits these in some mail readers only.
    **dict.fromkeys(("table", "button", "select", "textarea", "svg"), "color:?;font-size:?"),
    "a": "color:?",
    "mark": "color:?",
}

DECLARATION = re.compile(
    r";\s*+(color|background(?:-color|-image)?|font(?:-size)?|display|visibility|opacity|overflow(?:-[xy])?"
    r"|(?:max-|min-)?(?:height|width)|position|left|right|top|margin-left|text-(?:indent|shadow)|all"
    r"|animation(?:-name)?|-webkit-text-(?:fill-color|stroke)|(?:-webkit-)?background-clip)\s*+:\s*+([^;]*+)"
)
"""Finds the properties that matter, in lower-case declarations that start with a semicolon."""
_NOISE = re.compile(
    r"""/\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/)?|\\[0-9a-fA-F]{1,6} ?|\\[^\n]|\([^();'"]*+;[^)]*+"""
    r"""|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
)
_STRUCTURE = str.maketrans("{};", "___")
_MAX_NOISE = 3000
_LONGHAND = {"font": "font-size", "background": "background-color", "animation-name": "animation"}
_PAINTS_TEXT = frozenset(
    (
        "text-shadow",
        "background-clip",
        "-webkit-background-clip",
        "-webkit-text-fill-color",
        "-webkit-text-stroke",
    )
)
_CLIPS = frozenset(("hidden", "clip"))
_LENGTH = re.compile(r"(?:\A|\s)([-+]?(?:\d{1,9}(?:\.\d{1,9})?|\.\d{1,9}))([a-z%]*)(?=[\s/]|\Z)")
_PIXELS = {"": 1.0, "px": 1.0, "pt": 4 / 3, "rem": 16.0, "em": 16.0, "in": 96.0, "cm": 38.0, "mm": 3.8}
_SMALLEST_FONT = 3
_FAR_OFF = 900
_FAINT = 0.05


class Look(TypedDict, total=False):
    """What text inherits from the elements around it. A colour of None is unknown."""

    gone: bool
    """No descendant can undo this."""
    invisible: bool
    off_page: bool
    font_pixels: float
    colour: Colour | None
    painted: bool
    """A shadow, an outline or a gradient shows the letters, whatever their colour."""
    background: Colour | None


PLAIN = Look(
    gone=False,
    invisible=False,
    off_page=False,
    font_pixels=16,
    colour=(0, 0, 0),
    painted=False,
    background=WHITE,
)


class Style(NamedTuple):
    changes: Look
    font_scale: float | None
    """Set if the font's size is relative to the parent's."""
    block: bool


def is_readable(look: Look) -> bool:
    if look["gone"] or look["invisible"] or look["off_page"] or look["font_pixels"] < _SMALLEST_FONT:
        return False
    colour = look["colour"]
    return look["painted"] or not (colour is CLEAR or alike(colour, look["background"]))


def style_of(tag: str, declarations: str) -> Style:
    """The style of an element, from its declarations in rising order of precedence."""
    return (_cached_style if len(declarations) < 1000 else _style)(tag, declarations)


def without_noise(css: str) -> str:
    """CSS without comments and escapes, in which every brace and semicolon is a real one."""
    return _NOISE.sub(_quietened, css, count=_MAX_NOISE)


def _quietened(noise: re.Match[str]) -> str:
    text = noise[0]
    if text[0] == "/":
        return ""
    if text[0] != "\\":
        return text.translate(_STRUCTURE) if ";" in text or "{" in text or "}" in text else text
    character = chr(min(int(text[1:], 16), 0xD7FF)) if text[1] in "0123456789abcdefABCDEF" else text[1]
    return character if character.isalpha() else "_"


def _style(tag: str, declarations: str) -> Style:
    css = _winners(f";{_DEFAULTS.get(tag, '')};{without_noise(declarations).lower()}")
    display = css.get("display", "")
    changes, scale = Look(), None
    if "color" in css and css["color"] != "inherit":
        changes["colour"] = colour_of(css["color"])
    if "font-size" in css and css["font-size"] != "inherit":
        size = _LENGTH.search(css["font-size"])
        if size and size[2] in ("em", "%"):
            scale = abs(float(size[1])) / (100 if size[2] == "%" else 1)
        else:
            changes["font_pixels"] = _font_pixels(css["font-size"])
    if "background-color" in css and (background := colour_of(css["background-color"])) is not CLEAR:
        changes["background"] = background
    if css.get("background-image", "none") != "none":
        changes["background"] = None
    if display == "none":
        changes["gone"] = True
    if not _RARE.isdisjoint(css):
        changes |= _rare_changes(css, display in ("block", "inline-block") or (not display and tag in _BOXES))
    if display in ("inline", "contents"):
        return Style(changes, scale, block=False)
    return Style(
        changes, scale, tag in BLOCKS or display.startswith(("block", "table", "flex", "list", "grid"))
    )


_cached_style = lru_cache(maxsize=4096)(_style)
_RARE = _PAINTS_TEXT | {
    *(
        "visibility",
        "opacity",
        "overflow",
        "overflow-x",
        "overflow-y",
        "position",
        "margin-left",
        "text-indent",
    )
}


def _winners(declarations: str) -> dict[str, str]:
    """The value that holds for each property."""
    found = DECLARATION.findall(declarations)
    if "!" in declarations:
        found.sort(key=lambda declaration: "!" in declaration[1])
    css: dict[str, str] = {}
    for name, value in found:
        if name == "all":
            css = dict.fromkeys(("color", "font-size", "visibility"), "?")
        css[_LONGHAND.get(name, name)] = value[:100].partition("!")[0].strip()
    return css


def _rare_changes(css: dict[str, str], is_box: bool) -> Look:
    changes = Look()
    if any(css.get(name, "none") != "none" for name in _PAINTS_TEXT):
        changes["painted"] = True
    if "animation" in css:  # Its key frames may change any of the rest.
        return changes
    if css.get("visibility", "inherit") != "inherit":
        changes["invisible"] = css["visibility"] in ("hidden", "collapse")
    if _pixels(css, "opacity", 1) <= _FAINT:
        changes["gone"] = True
    if is_box and not _CLIPS.isdisjoint(map(css.get, ("overflow", "overflow-x", "overflow-y"))):
        for side in ("height", "width"):
            if min(_pixels(css, side, 9), _pixels(css, f"max-{side}", 9)) <= 1 and f"min-{side}" not in css:
                changes["gone"] = True
    shifts = [_pixels(css, "margin-left"), _pixels(css, "text-indent") * is_box]
    if css.get("position", "static") in ("absolute", "fixed", "relative"):
        shifts += _pixels(css, "left"), _pixels(css, "top"), -_pixels(css, "right")
        if css["position"] != "relative" and "background-color" not in css:
            changes["background"] = None  # It may lie over a picture.
    if max(shifts) >= _FAR_OFF or min(shifts) <= -_FAR_OFF or css.get("position") == "fixed":
        changes["off_page"] = max(shifts) < _FAR_OFF <= -min(shifts)
    return changes


def _pixels(css: dict[str, str], name: str, unknown: float = 0) -> float:
    length = _LENGTH.fullmatch(css[name]) if name in css else None
    if length is None or (length[2] not in _PIXELS and float(length[1])):
        return unknown
    return float(length[1]) * _PIXELS.get(length[2], 0)


def _font_pixels(value: str) -> float:
    """The size in `font-size`, or in `font`, where a weight may come before it."""
    size = _LENGTH.search(value)
    if size is None or size[1][0] == "-" or (not size[2] and float(size[1])):
        return 16
    return float(size[1]) * _PIXELS.get(size[2], 16)
