"""Telling beforehand whether the HTML parser will be quick.

It takes quadratic time over deep nesting, over many attributes in a tag or names in a page, and over
formatting tags such as `<b>`, which it copies into every later paragraph if they are left open. Each limit
here holds one of those to about ten milliseconds.
"""

import re
from collections import Counter
from functools import cache
from itertools import repeat
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy import ndarray

_MAX_TAGS = 3000
_MAX_WORDS = 16_000
_COPYING_NANOSECONDS = 15_000_000
_BYTES_TIMES_TAG_BYTES = 80_000_000
"""The page's length times the length up to which a tag may hold any number of attributes."""
_WORD_BYTES = 3
"""Attributes with different names take this much each or more, so a page of few words counts as short."""
_COUNTED_BYTES = 25_000
"""From this length on, it pays to count a page's words."""
_MAX_ROOTS = 30
_LONGEST_TAG = 8000
_HARMLESS_BYTES = 2000
_ALIKE_COPIES = 3
"""The parser keeps no more than this many identical formatting tags open."""

ATTRIBUTES = (
    rb"(?:[\s/]*+[^\s/>][^\s/>=]*+"
    rb"""(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|(?!["'])[^\s>]*+)|(?!\s*+=))){0,%d}+[\s/]*+>"""
)
"""Matches the rest of a tag after its name, if it has no more attributes than the number filled in."""
_USUAL_ATTRIBUTES = rb'(?: [a-z-]++="[^"]*+"){0,5}+>'
"""These are quicker to match."""
_CLOSED_AT_ONCE = rb"(?i:(?:[^<]++|</?(?:b|i|u|br|strong|a)>|<a%b){0,20}+</font>)" % _USUAL_ATTRIBUTES
"""Old mail has hundreds of `<font>` tags. One that no block can interrupt is never copied."""
_WATCHED_NAMES = b"a b big code em font i nobr s small strike strong tt u body html".split()
_WATCHED_TAG = re.compile(
    rb"<((?i:%b))(?=[\s/>])(?!(?i:(?<=font))%b%b)(?:(%b|%b)|(%b))?"
    % (
        b"|".join(_WATCHED_NAMES),
        ATTRIBUTES % 6,
        _CLOSED_AT_ONCE,
        _USUAL_ATTRIBUTES,
        ATTRIBUTES % 4,
        ATTRIBUTES % 30,
    )
)
_UNCROWDED_TAG = re.compile(rb"<[^\s/>]*+" + ATTRIBUTES % 40)
_TAG_START = re.compile(rb"<[A-Za-z]")
_MAY_OPEN_VALUE = frozenset(b"= \t\n\r\f")


@cache
def _watched_starts() -> "ndarray":
    """For each two bytes after a `<`, whether they may start one of the watched names."""
    import numpy as np

    starts = np.zeros((256, 256), bool)
    for name in _WATCHED_NAMES:
        for first in name[:1] + name[:1].upper():
            starts[list(name[1:2] + name[1:2].upper() or b" \t\n\r\f/>"), first] = True
    return starts.ravel()


def is_quick(page: bytes, share: float) -> bool:
    """Whether the parser surely reads this page within its `share` of the time for one message.

    The page must hold no vertical tab, which is white space to our patterns and not to the parser.
    """
    if len(page) < max(_HARMLESS_BYTES * share, 100):
        return True
    import numpy as np  # Short commands read no HTML, and should not wait for it.

    data = np.frombuffer(page, np.uint8)
    tags = (data[:-2] == ord("<")).nonzero()[0]
    if len(tags) > _MAX_TAGS * share**0.5:
        return False
    words = _words(data) if len(page) > _COUNTED_BYTES * share else len(page)
    if len(page) > 5 * _MAX_WORDS * share**0.5 and words > _MAX_WORDS * share**0.5:
        return False
    starts = np.ndarray(len(page) - 2, "<u2", page, 1, (1,))[tags]
    copying = _copying_time(page, tags[_watched_starts()[starts]])
    if copying * len(tags) > _COPYING_NANOSECONDS * share:
        return False
    size = min(len(page), _WORD_BYTES * (words + 1))
    return not _has_crowded_tag(page, max(int(_BYTES_TIMES_TAG_BYTES * share / size), 200))


def _words(data: "ndarray") -> int:
    """How many attribute names there can be at most."""
    import numpy as np

    gaps = (data <= ord('"')) | (data == ord("'")) | (data == ord("/"))
    return int(np.count_nonzero(gaps[:-1] > gaps[1:]))


def _copying_time(page: bytes, positions: "ndarray") -> float:
    """The nanoseconds that it takes to copy all the formatting tags that can be open at once."""
    found = map(_WATCHED_TAG.match, repeat(page), positions.tolist(), (positions + _LONGEST_TAG).tolist())
    slowest_link = formatting = roots = 0
    for (name, few, many), count in Counter(map(re.Match.groups, filter(None, found))).items():
        if few is None and many is None:
            return float("inf")
        time = 150 + (min(10 * len(few), 400) + len(few) // 2 if few else 3000 + len(many) // 2)
        if (name := name.lower()) == b"a":  # A link closes the one before it.
            slowest_link = max(slowest_link, time)
        elif name in (b"body", b"html"):  # Their attributes are all added to the first.
            roots += count
        else:
            formatting += time * min(count, _ALIKE_COPIES)
    return slowest_link + formatting if roots <= _MAX_ROOTS else float("inf")


def _has_crowded_tag(page: bytes, window: int) -> bool:
    """Tags are examined only in stretches of `window` bytes that lack a `>` which surely ends any tag."""
    start, patience = 0, 2 * len(page)
    while start + window < len(page):
        end = page.rfind(b">", start, start + window)
        double, single = page.rfind(b'"', start, end + 1), page.rfind(b"'", start, end + 1)
        if end >= 0 and not (
            (double >= 0 and page[double - 1] in _MAY_OPEN_VALUE)
            or (single >= 0 and page[single - 1] in _MAY_OPEN_VALUE)
        ):
            start = end + 1
            continue
        for opening in _TAG_START.finditer(page, start, start + window + 1):
            tag = _UNCROWDED_TAG.match(page, opening.start())
            if tag is None or (patience := patience - (tag.end() - tag.start())) < 0:
                return True
        start += window
    return False
