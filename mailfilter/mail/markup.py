"""HTML as a mail reader would render it: the visible text, the hidden text and the links."""

import re
from dataclasses import dataclass
from itertools import islice

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from mailfilter.mail.cascade import layout_of
from mailfilter.mail.links import MAX_LINKS, Link, resolved
from mailfilter.mail.lookalikes import is_blank
from mailfilter.mail.markup_budget import fitted, unstyled
from mailfilter.mail.markup_cost import is_quick

_LINK_TEXT_CHARACTERS = 200
_LINK_NODES = 30
_MODERN_DOCTYPE = re.compile(rb"\s*+<!doctype html(?:\s*+>|[^>]*(?:xhtml|html4/))", re.I)
_MEDIA = re.compile(rb"""\bmedia\s*=\s*("[^"]*|'[^']*|[^\s>]*)""", re.I)


@dataclass(frozen=True, slots=True)
class Page:
    source: bytes
    """In UTF-8."""
    text: str
    hidden_text: str
    share: float
    tree: LexborHTMLParser
    hiding: set[int]
    """The `mem_id` of each element that held hidden text."""
    rest: LexborHTMLParser | None
    """The part past the budget, to which no style applies."""

    def links(self) -> list[Link]:
        limit = int(MAX_LINKS * self.share) + 10
        found = self.tree.css("[href]")
        late = self.rest.css("[href]") if self.rest else []
        base = next((node.attrs["href"] or "" for node in found + late if node.tag == "base"), "")
        shown = [node for node in found[:limit] if node.mem_id not in self.hiding or _shows(node)]
        links, characters = [], 0
        for node in shown + late[-limit:]:
            if node.tag in ("a", "area") and (url := node.attrs["href"]):
                # Links can nest, so that the same text would be read again and again.
                characters += len(text := node.text() if characters < 2 * len(self.source) else "")
                links.append(Link(resolved(url, base), text.strip()[:_LINK_TEXT_CHARACTERS]))
        return links

    def unshown_text(self) -> str:
        """Whatever words a page holds that seems to show none."""
        if not is_blank(self.hidden_text):
            return self.hidden_text
        # A page that was too long to be parsed whole has used up most of its time already.
        return stripped(self.source, self.share / 3 if self.rest else self.share)


def render(source: bytes, share: float = 1.0) -> Page:
    """Render a page within its `share` of the time that one message may take."""
    page, rest = _without_vertical_tabs(source), None
    if is_quick(page, share):
        tree = _parsed(page)
        sheets = [(node.attributes.get("media") or "", node.text()) for node in tree.tags("style")]
    else:
        styled, plain, styles = fitted(page, share)
        tree, rest = _parsed(styled), _parsed(plain) if plain else None
        sheets = [(_media(attributes), content.decode()) for attributes, content in styles]
    layout = layout_of(tree, tuple(sheets), share, modern=bool(_MODERN_DOCTYPE.match(page, 0, 300)))
    hidden_text = " ".join([node.text() for node in layout.hidden])
    for node in layout.line_starts:
        node.insert_before("\n")
    for node in layout.hidden + layout.unrendered:
        node.remove()
    text = f"{tree.text()}\n{rest.text()}" if rest else tree.text()
    return Page(source, text, hidden_text, share, tree, set(layout.holders), rest)


def stripped(source: bytes, share: float) -> str:
    """The text of HTML to which no style is applied."""
    return _parsed(unstyled(_without_vertical_tabs(source), share)).text()


def _shows(anchor: LexborNode) -> bool:
    """Whether a link that has lost its hidden text still starts with something to click on."""
    nodes = islice(anchor.traverse(include_text=True, skip_empty=True), _LINK_NODES)
    return any(node.is_text_node or node.tag == "img" for node in nodes)


def _without_vertical_tabs(source: bytes) -> bytes:
    return source.replace(b"\v", b" ")


def _parsed(page: bytes) -> LexborHTMLParser:
    return LexborHTMLParser(page, options=LexborDocumentOptions.WO_EVENTS)


def _media(attributes: bytes) -> str:
    return media[1].decode().strip("\"'") if (media := _MEDIA.search(attributes)) else ""
