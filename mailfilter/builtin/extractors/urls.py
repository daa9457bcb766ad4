"""The `urls` extractor."""

from collections.abc import Sequence
from typing import Literal

from mailfilter import Extractor, Message
from mailfilter.builtin.extractors.findings import Presence, tokens


def urls(*, variant: Literal["whole", "domain", Presence] = "domain") -> Extractor:
    """Links: each whole URL, its domain, or whether there are any."""

    def extract(message: Message) -> Sequence[str]:
        if variant == "domain":
            return [link.domain for link in message.links if link.domain]
        return tokens([link.url for link in message.links], variant)

    return extract
