"""HTML as a mail reader would render it: the visible text, the hidden text and the links."""

import re
from itertools import islice

import msgspec
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from mailfilter.mail.cascade import layout_of, tag_id
from mailfilter.mail.links import MAX_LINKS, Link, resolved
from mailfilter.mail.lookalikes import is_blank
from mailfilter.mail.markup_budget import fitted, unstyled
from mailfilter.mail.markup_cost import is_quick

_LINK_TEXT_CHARACTERS = 200
_LINK_NODES = 30
_BASE, _LINKS = tag_id("base"), (tag_id("a"), tag_id("area"))
_MODERN_DOCTYPE = re.compile(rb"\s*+<!doctype html(?:\s*+>|[^>]*(?:xhtml|html4/))", re.I)
_MEDIA = re.compile(rb"""\bmedia\s*=\s*("[^"]*|'[^']*|[^\s>]*)""", re.I)


class Page(msgspec.Struct, frozen=True, gc=False):
    """It keeps nothing of the parser's tree, which takes most of a megabyte however small the page is."""

    source: bytes
    """In UTF-8."""
    text: str
    hidden_text: str
    anchors: list[tuple[str, str]]
    """Each link's `href` and text."""
    base: str
    """The `href` of its `<base>`."""
    spare_share: float
    """The share of a message's time that a second reading may take."""

    def links(self) -> list[Link]:
        return [Link(resolved(href, self.base), text) for href, text in self.anchors]

    def unshown_text(self) -> str:
        """Whatever words a page holds that seems to show none."""
        if not is_blank(self.hidden_text):
            return self.hidden_text
        return stripped(self.source, self.spare_share)


def render(source: bytes, share: float = 1.0) -> Page:
    """Render a page within its `share` of the time that one message may take."""
    page, rest = _without_vertical_tabs(source), None
    if is_quick(page, share):
        tree = _parsed(page)
        sheets = [(node.attributes.get("media") or "", node.text_lexbor()) for node in tree.tags("style")]
    else:
        styled, plain, styles = fitted(page, share)
        tree, rest = _parsed(styled), _parsed(plain) if plain else None
        sheets = [(_media(attributes), content.decode()) for attributes, content in styles]
    layout = layout_of(tree, tuple(sheets), share, modern=bool(_MODERN_DOCTYPE.match(page, 0, 300)))
    hidden_text = " ".join([node.text_content or "" for node in layout.hidden])
    for node in layout.line_starts:
        node.insert_before("\n")
    for node in layout.hidden + layout.unrendered:
        node.remove()
    text = f"{_text(tree)}\n{_text(rest)}" if rest else _text(tree)
    limit = int(MAX_LINKS * share) + 10
    found, late = tree.css("[href]"), rest.css("[href]") if rest else []
    base = next((node.attrs["href"] or "" for node in found + late if node.tag_id == _BASE), "")
    shown = [node for node in found[:limit] if node.mem_id not in layout.holders or _shows(node)]
    anchors = _anchors(shown + late[-limit:], 2 * len(source))
    # A page that was too long to be parsed whole has used up most of its time already.
    return Page(source, text, hidden_text, anchors, base, share / 3 if rest else share)


def stripped(source: bytes, share: float) -> str:
    """The text of HTML to which no style is applied."""
    return _text(_parsed(unstyled(_without_vertical_tabs(source), share)))


def _anchors(elements: list[LexborNode], characters: int) -> list[tuple[str, str]]:
    """Links can nest, so that the same text would be read again and again. Only `characters` are read."""
    anchors = []
    for element in elements:
        if element.tag_id in _LINKS and (href := element.attrs["href"]):
            characters -= len(text := element.text_lexbor() if characters > 0 else "")
            anchors.append((href, text.strip()[:_LINK_TEXT_CHARACTERS]))
    return anchors


def _shows(anchor: LexborNode) -> bool:
    """Whether a link that has lost its hidden text still starts with something to click on."""
    nodes = islice(anchor.traverse(include_text=True, skip_empty=True), _LINK_NODES)
    return any(node.is_text_node or node.tag == "img" for node in nodes)


def _without_vertical_tabs(source: bytes) -> bytes:
    return source.replace(b"\v", b" ")


def _parsed(page: bytes) -> LexborHTMLParser:
    return LexborHTMLParser(page, options=LexborDocumentOptions.WO_EVENTS)


def _text(tree: LexborHTMLParser) -> str:
    return tree.root.text_lexbor() if tree.root else ""


def _media(attributes: bytes) -> str:
    return media[1].decode().strip("\"'") if (media := _MEDIA.search(attributes)) else ""
