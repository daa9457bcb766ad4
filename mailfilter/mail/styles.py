"""What an element's CSS declarations do to whether its text can be read.

A value that is not understood hides nothing, so that doubtful text shows.
"""

import re
from enum import IntEnum
from functools import lru_cache
from typing import TypeAlias, TypedDict

from mailfilter.mail.colours import BLACK, CLEAR, WHITE, Colour, alike, colour_of
from mailfilter.mail.css import first_length, winners


class Display(IntEnum):
    """How an element behaves where no style says otherwise. From `CELL` on, it starts a line."""

    INLINE = 0
    LINK = 1
    """It has a colour of its own."""
    CELL = 2
    TABLE = 3
    """It does not inherit its colour or its font's size, as a table in a page with no modern DOCTYPE."""
    BOX = 4
    """It can be made smaller than its content."""


_TAGS = {
    Display.LINK: "a mark",
    Display.CELL: "br caption option td th tr",
    Display.TABLE: "table button select svg textarea",
    Display.BOX: "address article aside blockquote body center dd details div dl dt fieldset figcaption"
    " figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol p pre section summary ul",
}
KINDS = {tag: kind for kind, tags in _TAGS.items() for tag in tags.split()}
BLOCKS = [tag for tag, kind in KINDS.items() if kind >= Display.CELL]

_PAINTS_TEXT = frozenset(
    (
        "text-shadow",
        "background-clip",
        "-webkit-background-clip",
        "-webkit-text-fill-color",
        "-webkit-text-stroke",
    )
)
_UNUSUAL = _PAINTS_TEXT | {
    "visibility",
    "transform",
    "opacity",
    "overflow",
    "overflow-x",
    "overflow-y",
    "position",
    "margin-left",
    "text-indent",
}
_NO_AREA = re.compile(r"rect\((?:[01](?:px)?[, ]*+){4}\)")
_CLIPS = frozenset(("hidden", "clip"))
_PIXELS = {"": 1.0, "px": 1.0, "pt": 4 / 3, "rem": 16.0, "em": 16.0, "in": 96.0, "cm": 38.0, "mm": 3.8}
SMALLEST_FONT = 3
_FAR_OFF = 900
_FAINT = 0.05


class Look(TypedDict, total=False):
    """What text inherits from the elements around it. A colour of None is unknown."""

    gone: str
    """The property that removes the element, if any; `:` for several. No descendant can undo this."""
    invisible: bool
    off_page: bool
    font_pixels: float
    colour: Colour | None
    painted: bool
    """A shadow, an outline or a gradient shows the letters, whatever their colour."""
    background: Colour | None


PLAIN = Look(
    gone="",
    invisible=False,
    off_page=False,
    font_pixels=16,
    colour=BLACK,
    painted=False,
    background=WHITE,
)
_DEFAULTS: dict[Display, Look] = {
    Display.LINK: {"colour": None},
    Display.TABLE: {"colour": None, "font_pixels": 16},
}

Style: TypeAlias = tuple[Look, float | None, bool]
"""What an element changes, its font's size if relative to the parent's, and whether it starts a line."""


def is_readable(look: Look) -> bool:
    if look["gone"] or look["invisible"] or look["off_page"] or look["font_pixels"] < SMALLEST_FONT:
        return False
    colour = look["colour"]
    return look["painted"] or not (colour is CLEAR or alike(colour, look["background"]))


def undoing_properties(look: Look) -> tuple[str, ...]:
    """Parts of the names of properties, one of which must change for unreadable text to show."""
    if look["gone"]:
        return look["gone"], "all:"
    if look["invisible"] or look["off_page"]:
        return (":",)
    return (
        ("font", "all:")
        if look["font_pixels"] < SMALLEST_FONT
        else ("color", "background", "text-", "position", "all:")
    )


def style_of(kind: Display, declarations: str) -> Style:
    """The style of an element, from its declarations in rising order of precedence."""
    css = winners(declarations)
    changes: Look = _DEFAULTS[kind].copy() if kind in _DEFAULTS else {}
    scale, starts_line = None, kind >= Display.CELL
    if (colour := css.get("color")) == "inherit":
        changes.pop("colour", None)
    elif colour:
        changes["colour"] = colour_of(colour)
    if size := css.get("font-size"):
        changes["font_pixels"], scale = _font_size(size)
        if scale is not None:
            del changes["font_pixels"]
    if (paper := css.get("background-color", "inherit")) != "inherit" and (
        background := colour_of(paper)
    ) is not CLEAR:
        changes["background"] = background
    if css.get("background-image", "none") != "none":
        changes["background"] = None
    if (display := css.get("display")) in ("inline", "contents"):
        starts_line = False
    elif display and display.startswith(("block", "table", "flex", "list", "grid")):
        starts_line = True
    if not _UNUSUAL.isdisjoint(css):
        changes |= _unusual_changes(
            css, display in ("block", "inline-block") if display else kind is Display.BOX
        )
    if display == "none":
        changes["gone"] = "display"
    return changes, scale, starts_line


cached_style_of = lru_cache(maxsize=4096)(style_of)
"""For short declarations. Senders use the same ones again and again."""


def _unusual_changes(css: dict[str, str], is_box: bool) -> Look:
    changes = Look()
    if any(css[name] != "none" for name in _PAINTS_TEXT.intersection(css)):
        changes["painted"] = True
    if "animation" in css:  # Its key frames may change any of the rest.
        return changes
    if css.get("visibility", "inherit") != "inherit":
        changes["invisible"] = css["visibility"] in ("hidden", "collapse")
    clipped = css.get("position") in ("absolute", "fixed") and _NO_AREA.fullmatch(css.get("clip", ""))
    if clipped or _pixels(css, "opacity", 1) <= _FAINT or (is_box and css.get("transform") == "scale(0)"):
        changes["gone"] = ":"
    if is_box and not _CLIPS.isdisjoint(map(css.get, ("overflow", "overflow-x", "overflow-y"))):
        for side in ("height", "width"):
            if min(_pixels(css, side, 9), _pixels(css, f"max-{side}", 9)) <= 1 and f"min-{side}" not in css:
                changes["gone"] = ":"
    shifts = [_pixels(css, "margin-left"), _pixels(css, "text-indent") * is_box]
    if css.get("position", "static") in ("absolute", "fixed", "relative"):
        shifts += _pixels(css, "left"), _pixels(css, "top"), -_pixels(css, "right")
        if css["position"] != "relative" and "background-color" not in css:
            changes["background"] = None  # It may lie over a picture.
    if max(shifts) >= _FAR_OFF or min(shifts) <= -_FAR_OFF or css.get("position") == "fixed":
        changes["off_page"] = max(shifts) < _FAR_OFF <= -min(shifts)
    return changes


def _pixels(css: dict[str, str], name: str, unknown: float = 0) -> float:
    if name not in css or " " in css[name] or (length := first_length(css[name])) is None:
        return unknown
    number, unit = length
    return number * _PIXELS.get(unit, 0) if unit in _PIXELS or not number else unknown


@lru_cache(maxsize=256)
def _font_size(value: str) -> tuple[float, float | None]:
    """The pixels or else the scale in `font-size`, or in `font`, where a weight may come before them."""
    if value == "inherit":
        return 16, 1
    number, unit = first_length(value) or (16, "px")
    if number < 0 or (number and not unit):
        return 16, None
    if unit in ("em", "%"):
        return 16, number / (100 if unit == "%" else 1)
    return number * _PIXELS.get(unit, 16), None
