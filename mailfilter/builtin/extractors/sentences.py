"""The `sentences` extractor."""

import re

from mailfilter import Extractor, Message
from mailfilter.builtin.extractors.findings import band

END = re.compile(r"[.!?](?!\w)|[。！？]|\n[ \t\r]*\n")
WORD = re.compile(r"\w")


def sentences() -> Extractor:
    """How many sentences the text has: the number, and its band for members that ignore values."""

    def extract(message: Message) -> dict[str, float]:
        count = sum(1 for piece in END.split(message.text) if WORD.search(piece))
        return {"count": count, band(count): 1} if count else {"0": 1}

    return extract
