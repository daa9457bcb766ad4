"""The `html` extractor."""

import re
from collections.abc import Iterator

from mailfilter import Extractor, Message
from mailfilter.builtin.extractors.findings import band

IMAGE = re.compile(r"<img[\s/]", re.IGNORECASE)
CAPTION_LETTERS = 100
"""Mail with pictures and less text than this is image-only."""


def html() -> Extractor:
    """Tricks of HTML mail: hidden text, link text unlike its target, images in place of text."""
    return _tricks


def _tricks(message: Message) -> Iterator[str]:
    if not message.html:
        return
    images = len(IMAGE.findall(message.html))
    yield f"images={band(images)}"
    if images and len("".join(message.html_text.split())) < CAPTION_LETTERS:
        yield "image-only"
    if hidden := message.hidden_text.split():
        yield "hidden-text"
        yield f"hidden-words={band(len(hidden))}"
    if any(link.misleads for link in message.links):
        yield "misleading-link"
