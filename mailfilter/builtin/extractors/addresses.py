"""The `addresses` extractor."""

import re
from typing import Literal

from mailfilter import Extractor
from mailfilter.builtin.extractors.findings import Presence, prose, tokens

ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}")


def addresses(*, variant: Literal["whole", Presence] = "whole") -> Extractor:
    """Email addresses in the subject and text: each one, or whether there are any."""
    return lambda message: tokens(ADDRESS.findall(prose(message).lower()), variant)
