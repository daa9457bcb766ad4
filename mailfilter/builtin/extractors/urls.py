"""The `urls` extractor."""

from collections.abc import Sequence
from typing import Literal

from mailfilter import Extractor, Message
from mailfilter.builtin.extractors.findings import Presence, tokens


def urls(*, variant: Literal["whole", "domain", Presence] = "domain") -> Extractor:
    """Links: each whole URL, its domain, or whether there are any."""

    def extract(message: Message) -> Sequence[str]:
        return tokens([link.url if variant == "whole" else link.domain for link in message.links], variant)

    return extract
