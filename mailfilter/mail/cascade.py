"""Which text of a page can be read, by the style of its element and of that element's ancestors."""

from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from mailfilter.mail.selectors import Allowance, Matches
from mailfilter.mail.styles import (
    BLOCKS,
    KINDS,
    PLAIN,
    Display,
    Look,
    Style,
    cached_style_of,
    is_readable,
    style_of,
    undoing_properties,
)
from mailfilter.mail.stylesheets import Styles, sheet_of

_STEPS = 16_000
"""Per message. Text that is reached once they are spent shows."""
_STYLING_ATTRIBUTES = frozenset(("bgcolor", "background", "hidden", "color", "size", "text"))


def tag_id(tag: str) -> int:
    return LexborHTMLParser("").create_node(tag).tag_id


_KINDS = {tag_id(tag): kind for tag, kind in KINDS.items()}
_MODERN_KINDS = _KINDS | {tag_id("table"): Display.CELL}
_BLOCKS = frozenset(map(tag_id, BLOCKS))
_UNRENDERED = frozenset(map(tag_id, ("script", "style", "title", "iframe", "noembed", "noframes")))
_ROWS = frozenset(map(tag_id, ("tr", "tbody")))
"""Nearly half of all elements are these, and most of them have no style."""
_NEAR_ANCESTORS = 8
_TEXT = 2
_INLINE = Display.INLINE
_BARE_STYLES = {kind: style_of(kind, "") for kind in Display}
_FONT, _BODY = tag_id("font"), tag_id("body")
_TAKES_BGCOLOR = frozenset(
    map(tag_id, ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee"))
)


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
    undoing: set[str] = field(default_factory=set)
    """The properties that could show some of them."""

    def hide(self, text: LexborNode, look: Look) -> None:
        self.undoing.update(undoing_properties(look))
        self.hidden.append(text)
        node = text.parent
        while node is not None and node.is_element_node and node.mem_id not in self.holders:
            self.holders[node.mem_id] = node
            node = node.parent


def layout_of(tree: LexborHTMLParser, styles: Styles, share: float, *, modern: bool) -> Layout:
    """Most rules cannot hide anything, so they are matched only if they might show text that seems hidden."""
    kinds = _MODERN_KINDS if modern else _KINDS
    allowance = Allowance(_STEPS * share)
    if not styles:
        return _Cascade(kinds, {}, allowance).layout(tree)
    if (sheet := sheet_of(styles, share)) is None:
        return _Cascade(kinds, {}, Allowance(0)).layout(tree)
    matches = Matches(tree, allowance)
    matches.add(sheet.hiding)
    layout = _Cascade(kinds, matches.declarations(), allowance).layout(tree)
    if matches.add_for(layout.holders, sheet.others, layout.undoing) or allowance.steps <= 0:
        cascade = _Cascade(kinds, matches.declarations(), allowance)
        if any(node.parent and is_readable(cascade.look(node.parent)[0]) for node in layout.hidden):
            return cascade.layout(tree)
    return layout


class _Cascade:
    """Works out the looks of only those elements that hold text. It is the hottest code in reading HTML."""

    def __init__(self, kinds: dict[int, Display], declared: dict[int, str], allowance: Allowance) -> None:
        self._kinds, self._declared, self._allowance = kinds, declared, allowance
        self._known: dict[int, tuple[Look, int]] = {}
        self._styles: dict[tuple[int, str], Style] = {}

    def layout(self, tree: LexborHTMLParser) -> Layout:
        layout, last_block, last_look = Layout(), 0, PLAIN
        opened: list[LexborNode] = []  # the blocks that began since the last text that shows
        for node in tree.root.traverse(include_text=True, skip_empty=True) if tree.root else ():
            if (tag := node.tag_id) in _BLOCKS:
                opened.append(node)
            elif tag == _TEXT and (parent := node.parent) is not None:
                if parent.tag_id in _UNRENDERED:
                    layout.unrendered.append(node)
                elif not (node.text_content or "").isspace():
                    look, block = self._known.get(parent.mem_id) or self.look(parent)
                    if look is not last_look and not is_readable(look):
                        layout.hide(node, look)
                        continue
                    if block != last_block or (opened and self._any_breaks_line(opened)):
                        layout.line_starts.append(node)
                    last_block, last_look, opened = block, look, []
        return layout

    def look(self, element: LexborNode) -> tuple[Look, int]:
        """An element's look, and the `mem_id` of the nearest block that is or holds it; 0 if unknown."""
        known, declared, allowance = self._known, self._declared, self._allowance
        if allowance.steps <= 0:
            return PLAIN, _block_by_tag(element)
        unknown = []
        node: LexborNode | None = element
        while node is not None and (place := node.mem_id) not in known:
            attributes = node.attributes
            if (tag := node.tag_id) not in _ROWS or attributes or place in declared:
                unknown.append((attributes, place, tag))
            node = node.parent
        look, block = (PLAIN, 0) if node is None else known[place]
        for attributes, place, tag in reversed(unknown):
            css = declared.get(place, "")
            if attributes and not look["gone"]:
                css += attributes.get("style") or ""
                if not _STYLING_ATTRIBUTES.isdisjoint(attributes):
                    css = _from_attributes(tag, attributes) + css
            style = self._styles.get((tag, css)) if css else _BARE_STYLES[self._kinds.get(tag, _INLINE)]
            if style is None and (style := self._new_style(tag, css)) is None:
                return PLAIN, _block_by_tag(element)
            changes, font_scale, starts_line = style
            if changes:
                look = look | changes
            if font_scale is not None:
                look = look | {"font_pixels": look["font_pixels"] * font_scale}
            if starts_line:
                block = place
            known[place] = look, block
        allowance.steps -= 2 + 1.5 * len(unknown)
        return look if allowance.steps > 0 else PLAIN, block

    def _new_style(self, tag: int, css: str) -> Style | None:
        """None if the allowance is spent."""
        if not self._allowance.covers(8 + len(css) / 10 + 15 * css.count("(")):
            return None
        style = (cached_style_of if len(css) < 1000 else style_of)(self._kinds.get(tag, _INLINE), css)
        self._styles[tag, css] = style
        return style

    def _any_breaks_line(self, elements: list[LexborNode]) -> bool:
        for element in elements:
            look, block = self.look(element)
            if block == element.mem_id and not look["gone"]:
                return True
        return False


def _block_by_tag(element: LexborNode) -> int:
    for _ in range(_NEAR_ANCESTORS):
        if element.tag_id in _BLOCKS or element.parent is None:
            return element.mem_id
        element = element.parent
    return 0


def _from_attributes(tag: int, attributes: dict[str, str | None]) -> str:
    """The declarations that HTML's own attributes stand for."""
    css = "display:none;" if "hidden" in attributes else ""
    if tag == _FONT:
        return (
            css + _colour("color", attributes.get("color")) + ("font-size:?;" if "size" in attributes else "")
        )
    if tag in _TAKES_BGCOLOR:
        css += _colour("background-color", attributes.get("bgcolor"))
        css += "background-image:?;" if attributes.get("background") else ""
    return css + _colour("color", attributes.get("text")) if tag == _BODY else css


def _colour(name: str, value: str | None) -> str:
    return f"{name}:{value if value.strip().lstrip('#').isalnum() else '?'};" if value else ""
