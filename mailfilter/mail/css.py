"""The syntax of CSS declarations, as far as it bears on whether text can be read."""

import re
from operator import itemgetter

_COMMON = r"color|background(?:-color|-image)?|font(?:-size)?|display|all"
_UNUSUAL = (
    r"visibility|transform|clip|opacity|overflow(?:-[xy])?|position|margin-left|text-(?:indent|shadow)"
    r"|animation(?:-name)?|-webkit-text-(?:fill-color|stroke)|(?:-webkit-)?background-clip"
)
_GEOMETRY = r"(?:max-|min-)?(?:height|width)|left|right|top"
"""These matter only beside `overflow` or `position`."""
_VALUE = r"\s*+:\s*+([^;!]{0,100}+)(!?)"
DECLARATION = re.compile(rf";\s*+({_COMMON}|{_UNUSUAL}|{_GEOMETRY}){_VALUE}")
"""Finds each name, value and `!` of `!important`, in lower-case declarations that start with a semicolon."""
_WITHOUT_GEOMETRY = re.compile(rf";\s*+({_COMMON}|{_UNUSUAL}){_VALUE}")
_LONGHAND = {"font": "font-size", "background": "background-color", "animation-name": "animation"}
_NOISE = re.compile(
    r"""/\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/)?|\\[0-9a-fA-F]{1,6} ?|\\[^\n]|\([^();'"]*+;[^)]*+"""
    r"""|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
)
_STRUCTURE = str.maketrans("{};", "___")
_MAX_NOISE = 3000
_LENGTH = re.compile(r"(?:\A|\s)([-+]?(?:\d{1,9}(?:\.\d{1,9})?|\.\d{1,9}))([a-z%]*)(?=[\s/]|\Z)")


def winners(declarations: str) -> dict[str, str]:
    """The value that holds for each property, of declarations in rising order of precedence."""
    text = f";{without_noise(declarations).lower()}"
    found = (DECLARATION if "overflow" in text or "position" in text else _WITHOUT_GEOMETRY).findall(text)
    if "!" in text:
        found.sort(key=itemgetter(2))
    css: dict[str, str] = {}
    for name, value, _ in found:
        if name == "all":
            css = dict.fromkeys(("color", "font-size", "visibility"), "?")
        css[_LONGHAND.get(name, name)] = value.rstrip()
    return css


def first_length(value: str) -> tuple[float, str] | None:
    """The first number in a value, and its unit."""
    return (float(length[1]), length[2]) if (length := _LENGTH.search(value)) else None


def without_noise(css: str) -> str:
    """CSS without comments and escapes, in which every brace and semicolon is a real one."""
    if "'" in css or "(" in css or '"' in css or "/*" in css or "\\" in css:
        return _NOISE.sub(_quietened, css, count=_MAX_NOISE)
    return css


def _quietened(noise: re.Match[str]) -> str:
    text = noise[0]
    if text[0] == "/":
        return ""
    if text[0] != "\\":
        return text.translate(_STRUCTURE) if ";" in text or "{" in text or "}" in text else text
    character = chr(min(int(text[1:], 16), 0xD7FF)) if text[1] in "0123456789abcdefABCDEF" else text[1]
    return character if character.isalpha() else "_"
