"""The `html` extractor."""

import re
from collections.abc import Iterator

from mailfilter import Extractor, Link, Message
from mailfilter.builtin.extractors.findings import band

IMAGE = re.compile(r"<img[\s/]", re.IGNORECASE)
SHOWN_DOMAIN = re.compile(r"(?:https?://)?(?:www\.)?((?:[\w-]{1,63}\.){1,8}[^\W\d]{2,24})(?:[/:?#]\S*)?")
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
    if images and len("".join(message.text.split())) < CAPTION_LETTERS:
        yield "image-only"
    if hidden := message.hidden_text.split():
        yield "hidden-text"
        yield f"hidden-words={band(len(hidden))}"
    if any(map(_misleads, message.links)):
        yield "misleading-link"


def _misleads(link: Link) -> bool:
    """Whether the text names one site and the link leads to another."""
    shown = SHOWN_DOMAIN.fullmatch(link.text.strip().lower())
    if shown is None or not link.domain:
        return False
    named, target = f".{shown[1]}", f".{link.domain.removeprefix('www.')}"
    return not (target.endswith(named) or named.endswith(target))
