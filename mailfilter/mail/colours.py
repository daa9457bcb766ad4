"""CSS colours, and whether text of one can be read on another."""

import re
from functools import lru_cache
from typing import TypeAlias

from tinycss2.color4 import Color, parse_color

Colour: TypeAlias = tuple[int, ...]
"""Red, green and blue, from 0 to 255."""

WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)
CLEAR: Colour = ()
_NEAR = 20
_FAINT, _SOLID = 0.05, 0.95
_SIX_DIGITS = re.compile(r"#?([0-9a-f]{6})")
_THREE_DIGITS = re.compile(r"#([0-9a-f]{3})")


@lru_cache(maxsize=1024)
def colour_of(value: str) -> Colour | None:
    """The colour that a lower-case value names; None if it is unknown, or depends on what lies beneath."""
    if digits := _SIX_DIGITS.fullmatch(value):  # Old mail leaves out the sign.
        return tuple(bytes.fromhex(digits[1]))
    if digits := _THREE_DIGITS.fullmatch(value):
        return tuple([17 * int(digit, 16) for digit in digits[1]])
    if value == "none":
        return CLEAR
    try:
        colour = parse_color(value) if len(value) < 50 else None
        if not isinstance(colour, Color) or _FAINT < colour.alpha < _SOLID:
            return None
        if colour.alpha <= _FAINT:
            return CLEAR
        return tuple([round(255 * min(max(part or 0, 0), 1)) for part in colour.to("srgb").coordinates])
    except (NotImplementedError, ArithmeticError, ValueError, IndexError):  # an exotic space, or nonsense
        return None


def alike(one: Colour | None, other: Colour | None) -> bool:
    if not one or not other:
        return False
    return abs(one[0] - other[0]) <= _NEAR and abs(one[1] - other[1]) <= _NEAR >= abs(one[2] - other[2])
