"""People's names, compared as a reader would: in any order, with or without titles, initials and accents."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_TITLES = frozenset(
    """
    mr mrs ms miss mx dr prof professor sir dame rev fr herr frau mme jr sr phd md esq mba cpa
    ceo cfo coo cto cio vp chief executive financial officer director managing president chair chairman
    founder owner manager head principal dean office private personal mobile home iphone urgent of the from
    """.split()  # noqa: SIM905
)
_WORD = re.compile(r"[^\W_]+")
_ASIDE = re.compile(r"[(\[<|@:/]| [-–—] | (?=via |at |on |in |through )")
_ACCENT = re.compile("[\u0300-\u036f'’]")
_ALIKE = str.maketrans("01l", "oii")
_LONGEST = 200


class Name(NamedTuple):
    person: str
    """Equal for two ways of writing one name."""
    aside: frozenset[str]
    """The words that follow it, as in `Ann Lee (Jira)` or `Ann Lee via dev-list`."""

    @property
    def is_full(self) -> bool:
        """A single word, such as `Ann` or `Support`, names too many people."""
        return " " in self.person


@lru_cache(maxsize=1024)
def read_name(text: str) -> Name:
    plain = text[:_LONGEST].casefold()
    if not plain.isascii():
        plain = unicodedata.normalize("NFKD", plain)
    parts = [words for part in _ASIDE.split(_ACCENT.sub("", plain), 3) if (words := _words(part))]
    person, *rest = parts or [_WORD.findall(plain)]
    folded = sorted(word.translate(_ALIKE).replace("rn", "m") for word in person)
    return Name(" ".join(folded), frozenset(word for words in rest for word in words))


def _words(text: str) -> list[str]:
    """Titles and initials are dropped, unless that leaves one word: `Dean Martin` is not `Martin`."""
    words = _WORD.findall(text)
    kept = [word for word in words if word not in _TITLES and not _is_initial(word)]
    return words if len(kept) == 1 else kept


def _is_initial(word: str) -> bool:
    return len(word) == 1 and word.isascii()
