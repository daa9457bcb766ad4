"""The `hashtags` and `mentions` extractors."""

import re
from typing import Literal

from mailfilter import Extractor
from mailfilter.builtin.extractors.findings import Presence, prose, tokens

# The look-behinds leave out URL fragments, character references and email addresses.
HASHTAG = re.compile(r"#(?<![\w&/#]#)(?!\d++\b)\w{1,100}")
MENTION = re.compile(r"@(?<![\w.+/@-]@)\w{1,100}+(?!\.\w)")


def hashtags(*, variant: Literal["whole", Presence] = "whole") -> Extractor:
    """#hashtags: each one, or whether there are any."""
    return lambda message: tokens(HASHTAG.findall(prose(message).lower()), variant)


def mentions(*, variant: Literal["whole", Presence] = "whole") -> Extractor:
    """@mentions: each one, or whether there are any."""
    return lambda message: tokens(MENTION.findall(prose(message).lower()), variant)
