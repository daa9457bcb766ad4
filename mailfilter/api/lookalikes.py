"""Undoing disguises that change a word's characters but not how it looks."""

import re
import unicodedata

_CYRILLIC = "аеорсухіјѕԁԛԝһӏАВЕКМНОРСТХУІЈЅ", "aeopcyxijsdqwhlABEKMHOPCTXYIJS"
_GREEK = "αοινρυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "aoivpuABEZHIKMNOPTYX"
_FOREIGN = _CYRILLIC[0] + _GREEK[0]
_TO_LATIN = str.maketrans(_FOREIGN, _CYRILLIC[1] + _GREEK[1])

_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]+"
)
_LOOKALIKE = re.compile(f"[{_FOREIGN}]")
_MIXED = re.compile(f"[A-Za-z][{_FOREIGN}]|[{_FOREIGN}][A-Za-z]")
_TRULY_FOREIGN = re.compile(f"(?![{_FOREIGN}])[\u0370-\u052f]")
_MIXED_RUN = re.compile(f"(?<=[A-Za-z])[{_FOREIGN}]+|(?<![{_FOREIGN}])[{_FOREIGN}]++(?=[A-Za-z])")


def undisguise(text: str) -> str:
    """Drop invisible characters, and make styled letters and look-alikes among Latin letters plain."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    if not _LOOKALIKE.search(text) or not _MIXED.search(text):
        return text
    if not _TRULY_FOREIGN.search(text):
        return text.translate(_TO_LATIN)
    return _MIXED_RUN.sub(lambda run: run[0].translate(_TO_LATIN), text)
