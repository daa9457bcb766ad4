"""Domains that are made to be mistaken for another. Both are registered domains, such as `acme.co.uk`."""

import re
import unicodedata
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache

from mailfilter.mail.lookalikes import undisguise

_ALIKE = str.maketrans("01l5ı", "oiisi", "-")
_ACCENT = re.compile("[\u0300-\u036f]")
_SHORTEST = 4
_SHORTEST_MISSPELT = 7
"""Among shorter names, too many honest ones differ by one letter."""
_END = 3


class Likeness(Enum):
    MISSPELT = auto()
    """`examp1e.com` or `exmaple.com` for `example.com`."""
    BORROWED = auto()
    """`example.co` or `example-billing.com`, which its owner may well have registered too."""


def likeness(domain: str, original: str) -> Likeness | None:
    label, known = domain.partition(".")[0], original.partition(".")[0]
    if domain == original or len(known) < _SHORTEST:
        return None
    if label == known or label.startswith(f"{known}-") or label.endswith(f"-{known}"):
        return Likeness.BORROWED
    ours, theirs = _outline(known), _outline(label)
    if ours == theirs or (len(known) >= _SHORTEST_MISSPELT and _one_slip_apart(ours, theirs)):
        return Likeness.MISSPELT
    return None


def ends(domain: str) -> tuple[str, str]:
    """How a name begins and ends. A look-alike shares one of the two, so they serve as an index."""
    outline = _outline(domain.partition(".")[0])
    return f"{outline[:_END]}*", f"*{outline[-_END:]}"


@lru_cache(maxsize=1024)
def _outline(label: str) -> str:
    """The label with all characters that look alike made the same."""
    if label.startswith("xn--"):
        with suppress(UnicodeError):
            label = label[4:64].encode().decode("punycode")
    if not label.isascii():
        # The Latin letter in front makes a label that is all Cyrillic count as a disguise too.
        label = _ACCENT.sub("", unicodedata.normalize("NFKD", undisguise(f"x{label}")[1:]))
    return label.translate(_ALIKE).replace("rn", "m").replace("vv", "w")


def _one_slip_apart(one: str, other: str) -> bool:
    """Whether one letter was added, dropped or changed, or two were swapped."""
    same = next((at for at, letter in enumerate(one) if other[at : at + 1] != letter), len(one))
    one, other = one[same:], other[same:]
    swapped = one[:2] == other[1::-1] and one[2:] == other[2:]
    return swapped or one[1:] in (other, other[1:]) or one == other[1:]
