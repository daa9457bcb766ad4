"""The `emoticons` extractor."""

import re
from collections.abc import Sequence
from typing import Literal

from mailfilter import Extractor, Message
from mailfilter.builtin.extractors.findings import Presence, prose, tokens

FACE = r"(?:[:;=]['’]?[-^o]?[)(\]\[DPpOo/\\|*]|[)(]-?[:;]|<3|\^_?\^|[T-]_[T-])"
EMOJI = "[\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"  # the gap is the skin tones
EMOTICON = re.compile(rf"(?<!\S){FACE}(?![\w/\\:;])|(?<=\w)[:;]-[)(]|{EMOJI}")

HAPPY = re.compile(r".*[)\]D]|\(.*|<3|\^.*|[😀-😎😗-😝🙂🤗🤣🤩🥰🥳☺❤♥💕💖👍🎉]")
SAD = re.compile(r".*[(\[]|\).*|T_T|[😓😔😖😞-😩😫😭😰😿🙁☹💔👎]")


def mood(emoticon: str) -> str:
    return "happy" if HAPPY.fullmatch(emoticon) else "sad" if SAD.fullmatch(emoticon) else "other"


def emoticons(*, variant: Literal["whole", "mood", Presence] = "whole") -> Extractor:
    """Emoticons and emoji: each one, its mood (happy, sad, other), or whether there are any."""

    def extract(message: Message) -> Sequence[str]:
        found = EMOTICON.findall(prose(message))
        return [mood(emoticon) for emoticon in found] if variant == "mood" else tokens(found, variant)

    return extract
