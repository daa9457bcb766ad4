"""Which text of a page can be read, by the style of its element and of that element's ancestors."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from mailfilter.mail.selectors import Allowance, Matches, names_of_elements
from mailfilter.mail.styles import BLOCKS, PLAIN, UNRENDERED, Look, Style, is_readable, style_of
from mailfilter.mail.stylesheets import sheet_of

_STEPS = 16_000
"""Per message. Text that is reached once they are spent shows."""
_STYLING_ATTRIBUTES = "[bgcolor],[background],[hidden],font,body[text]"
_COLOUR_ATTRIBUTE = re.compile(r"\s*#?\w+\s*")
_TAKES_BGCOLOR = frozenset(("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee"))
_BLOCK_IDS = frozenset(LexborHTMLParser("").create_node(name).tag_id for name in BLOCKS)
_TEXT_ID = 2


@dataclass(slots=True)
class Layout:
    line_starts: list[LexborNode] = field(default_factory=list)
    """The text nodes that do not run on from the one before."""
    hidden: list[LexborNode] = field(default_factory=list)
    """The text nodes that cannot be read."""
    unrendered: list[LexborNode] = field(default_factory=list)
    """Those of scripts, style sheets and titles."""
    holders: dict[int, LexborNode] = field(default_factory=dict)
    """The ancestors of the hidden nodes, by `mem_id`."""


def layout_of(tree: LexborHTMLParser, css: str, tags: int, share: float) -> Layout:
    """Most rules cannot hide anything, so they are matched only if they might show text that seems hidden."""
    sheet = sheet_of(css, share)
    allowance = Allowance(_STEPS * share if sheet else 0)
    matches = Matches(tree, tags, allowance)
    implied = {element.mem_id: _from_attributes(element) for element in tree.css(_STYLING_ATTRIBUTES)}
    if sheet:
        matches.add(sheet.hiding)
    layout = _Cascade(implied, matches, allowance).layout(tree)
    if sheet and sheet.others and layout.hidden:
        matched = matches.add(sheet.others, names_of_elements(layout.holders.values()))
        if matched or allowance.steps <= 0:
            cascade = _Cascade(implied, matches, allowance)
            if any(is_readable(cascade.look(node.parent)[0]) for node in layout.hidden):
                return cascade.layout(tree)
    return layout


class _Cascade:
    def __init__(self, implied: dict[int, str], matches: Matches, allowance: Allowance) -> None:
        self._declared = implied | {
            key: implied.get(key, "") + css for key, css in matches.declarations().items()
        }
        self._allowance = allowance
        self._known: dict[int, tuple[Look, int]] = {}
        self._styles: dict[tuple[str | None, str | None], Style] = {}

    def layout(self, tree: LexborHTMLParser) -> Layout:
        layout, last_block = Layout(), 0
        opened: list[LexborNode] = []  # the blocks that began since the last text that shows
        for node in tree.root.traverse(include_text=True, skip_empty=True) if tree.root else ():
            if (tag := node.tag_id) in _BLOCK_IDS:
                opened.append(node)
            elif tag == _TEXT_ID and (parent := node.parent):
                if parent.tag in UNRENDERED:
                    layout.unrendered.append(node)
                elif not (node.text_content or "").isspace():
                    look, block = self.look(parent)
                    if not is_readable(look):
                        layout.hidden.append(node)
                        while (
                            parent is not None
                            and parent.is_element_node
                            and parent.mem_id not in layout.holders
                        ):
                            layout.holders[parent.mem_id] = parent
                            parent = parent.parent
                        continue
                    if block != last_block or (opened and any(map(self._breaks_line, opened))):
                        layout.line_starts.append(node)
                    last_block, opened = block, []
        return layout

    def look(self, element: LexborNode | None) -> tuple[Look, int]:
        """An element's look, and the `mem_id` of the nearest block that is or holds it."""
        known, styles, declared, unknown, found = self._known, self._styles, self._declared, [], None
        while element is not None and (found := known.get(element.mem_id)) is None:
            unknown.append(element)
            element = element.parent
        if found is None:
            found = PLAIN, 0
            del unknown[-1:]  # the document
        look, block = found
        for element in reversed(unknown):
            css, place = element.attrs.get("style"), element.mem_id
            if place in declared:
                css = declared[place] + (css or "")
            changes, font_scale, is_block = styles.get(key := (element.tag, css)) or self._style(*key)
            if changes:
                look = look | changes
            if font_scale is not None:
                look = look | {"font_pixels": look["font_pixels"] * font_scale}
            if is_block:
                block = place
            known[place] = look, block
        return look if self._allowance.steps > 0 else PLAIN, block

    def _style(self, tag: str | None, css: str | None) -> Style:
        affordable = css and self._allowance.covers(8 + len(css) / 10)
        style = self._styles[tag, css] = style_of(tag or "", css if css and affordable else "")
        return style

    def _breaks_line(self, element: LexborNode) -> bool:
        look, block = self.look(element)
        return block == element.mem_id and not look["gone"]


def _from_attributes(element: LexborNode) -> str:
    """The declarations that HTML's own attributes stand for."""
    tag, attributes = element.tag, element.attributes
    css = "display:none;" if "hidden" in attributes else ""
    if tag in _TAKES_BGCOLOR:
        css += _colour("background-color", attributes.get("bgcolor"))
        css += "background-image:?;" if attributes.get("background") else ""
    if tag in ("font", "body"):
        css += _colour("color", attributes.get("color" if tag == "font" else "text"))
        css += "font-size:?;" if "size" in attributes else ""
    return css


def _colour(name: str, value: str | None) -> str:
    return f"{name}:{value if _COLOUR_ATTRIBUTE.fullmatch(value) else '?'};" if value else ""
