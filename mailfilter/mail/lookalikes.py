"""Undoing disguises that change a word's characters but not how it looks."""

import re
import unicodedata

_CYRILLIC = "аеорсухіјѕԁԛԝһӏАВЕКМНОРСТХУІЈЅ", "aeopcyxijsdqwhlABEKMHOPCTXYIJS"
_GREEK = "αοινρυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "aoivpuABEZHIKMNOPTYX"
_FOREIGN = _CYRILLIC[0] + _GREEK[0]
_TO_LATIN = str.maketrans(_FOREIGN, _CYRILLIC[1] + _GREEK[1])

_UNSEEN = (
    "\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef"
)
_INVISIBLE = re.compile(f"[{_UNSEEN}]+")
_PUNCTUATION = "!-/:-@\\[-`{-~¡§«¶·»¿\u2010-\u205e\u2e00-\u2e5d\u3001-\u3003\u3008-\u3011\uff01-\uff0f"
_INK = re.compile(f"[^\\s\0\u2800\u3164{_UNSEEN}{_PUNCTUATION}]")
_PIECE = 1000
_ASCII = bytes(range(128))
_COMBINING = re.compile("[\u0300-\u036f]")
_LOOKALIKE = re.compile(f"[{_FOREIGN}]")
_MIXED = re.compile(f"[A-Za-z][{_FOREIGN}]|[{_FOREIGN}][A-Za-z]")
_TRULY_FOREIGN = re.compile(f"(?![{_FOREIGN}])[\u0370-\u052f]")
_MIXED_RUN = re.compile(f"(?<=[A-Za-z])[{_FOREIGN}]+|(?<![{_FOREIGN}])[{_FOREIGN}]++(?=[A-Za-z])")


def is_blank(text: str) -> bool:
    """Whether a text says nothing: it has only blank space, invisible characters and punctuation."""
    return _INK.search(text) is None


def without_styling(name: str) -> str:
    """A short name as browsers take it: without invisible characters, and with styled letters made plain."""
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", name))


def undisguise(text: str) -> str:
    """Drop invisible characters, and make styled letters and look-alikes among Latin letters plain."""
    if text.isascii():
        return text
    # Most text is nearly all ASCII, and it is much quicker to look at the rest alone.
    rare = text.encode().translate(None, _ASCII).decode()
    if _INVISIBLE.search(rare):
        text = _INVISIBLE.sub("", text)
    text, rare = text.replace("\xa0", " "), rare.replace("\xa0", "")
    if not unicodedata.is_normalized("NFKC", rare) or _COMBINING.search(rare):
        # In pieces, since a run of combining marks costs quadratic time.
        pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
        text = rare = "".join([unicodedata.normalize("NFKC", piece) for piece in pieces])
    if not _LOOKALIKE.search(rare) or not _MIXED.search(text):
        return text
    if not _TRULY_FOREIGN.search(rare):
        return text.translate(_TO_LATIN)
    return _MIXED_RUN.sub(lambda run: run[0].translate(_TO_LATIN), text)
