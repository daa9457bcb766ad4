"""How release 0.1.0 rendered HTML. Never change what it computes."""

import html
import re
from dataclasses import dataclass
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from mailfilter.store.former_identity.markup_budget import parsed_length

_TAGS_PER_PAGE = 30
_MAX_LINKS = 300

_BLOCK = re.compile(r"<(?=/?(?:[pP]\b|(?i:br|t[dhr]|div|li|h[1-6r]|center|blockquote|option|d[dt]|table)\b))")
_TAG = re.compile(r"<[^<>]*>")
_RULE = re.compile(r"(?:\A|(?<=\}))\s*([.#][\w-]+)\s*\{([^{}]*)\}")
_AT_RULE = re.compile(r"@[^{}@]*\{(?:[^{}]*+\{[^{}]*+\})*+[^{}]*+\}")
_ZERO = re.compile(r"0*\.?0+[a-z%]*")
_TINY = re.compile(rf"{_ZERO.pattern}|[01](?:\.\d+)?p[xt]")
_FAR_OFF = re.compile(r"-\d{4,}[a-z]*")
_WHITE = frozenset(("#fff", "#ffffff", "ffffff", "white", "rgb(255,255,255)"))


@dataclass(frozen=True, slots=True)
class _Style:
    gone: bool
    unreadable: bool
    """Inherited, so a descendant can undo it."""
    displayed: bool
    colour: str | None
    background: str | None


def render(source: str, max_tags: int) -> tuple[str, list[str], int]:
    """The visible text, the targets of the links, and how many tags that used up."""
    spaced = _BLOCK.sub(" <", source)
    end = parsed_length(spaced, max_tags)
    spaced, rest = spaced[:end], spaced[end:]
    tree = LexborHTMLParser(spaced)
    sheet = " ".join([node.text() for node in tree.tags("style")])
    tree.strip_tags(["script", "style", "title"])
    _remove_hidden(tree, sheet)
    text = tree.body.text() if tree.body else ""
    targets = [url for anchor in tree.tags("a")[:_MAX_LINKS] if (url := anchor.attrs.get("href"))]
    return text + stripped(rest), targets, spaced.count("<") + _TAGS_PER_PAGE


def stripped(source: str) -> str:
    """The text of HTML that is past the budget."""
    return html.unescape(_TAG.sub("", source))


def _remove_hidden(tree: LexborHTMLParser, sheet: str) -> None:
    rules = _hiding_rules(sheet) if sheet else {}
    plain_backdrop = "background" not in sheet
    backdrops: dict[int, bool] = {}
    hidden: list[LexborNode] = []
    for node in tree.css("[style],[hidden],font[color]" + (",[class],[id]" if rules else "")):
        attributes = node.attributes
        declarations = attributes.get("style") or ""
        if rules:
            names = [f".{name}" for name in (attributes.get("class") or "").split()]
            inherited = {rules.get(name, "") for name in (*names, f"#{attributes.get('id')}")}
            declarations = ";".join([*inherited, declarations])
        style = _style(declarations)
        colour = style.colour or (attributes.get("color") or "").lower()
        if style.gone or ("hidden" in attributes and not style.displayed):
            hidden.append(node)
        elif style.unreadable or (colour in _WHITE and plain_backdrop and _on_white(node, backdrops)):
            hidden += _unstyled_text(node)
    for node in reversed(hidden):
        node.remove(recursive=False)


def _hiding_rules(sheet: str) -> dict[str, str]:
    """The classes and ids that hide text. Rules under @media apply to some readers only."""
    styles = {name: _style(body) for name, body in _RULE.findall(_AT_RULE.sub("", sheet))}
    hiding = {name: style for name, style in styles.items() if style.gone or style.unreadable}
    return {name: "display:none" if style.gone else "font-size:0" for name, style in hiding.items()}


@lru_cache(maxsize=128)
def _style(declarations: str) -> _Style:
    compact = "".join(declarations.lower().split()).replace("!important", "")
    css = {name: value for each in compact.split(";") for name, _, value in [each.partition(":")]}

    def says(pattern: re.Pattern[str], *names: str) -> bool:
        return any(pattern.fullmatch(css[name][:20]) for name in names if name in css)

    colour = css.get("color")
    background = css.get("background-image") or css.get("background-color") or css.get("background")
    return _Style(
        gone=css.get("display") == "none"
        or says(_ZERO, "opacity")
        or says(_FAR_OFF, "left", "top", "text-indent")
        or (css.get("overflow") == "hidden" and says(_ZERO, "height", "max-height", "width", "max-width")),
        unreadable=css.get("visibility") == "hidden"
        or says(_TINY, "font-size")
        or (colour is not None and colour in ("transparent", background)),
        displayed="display" in css,
        colour=colour,
        background=background,
    )


def _on_white(start: LexborNode, known: dict[int, bool]) -> bool:
    node: LexborNode | None = start
    path, white = [], True
    while node is not None and node.is_element_node:
        if node.mem_id in known:
            white = known[node.mem_id]
            break
        path.append(node.mem_id)
        attributes = node.attributes
        backdrop = _style(attributes.get("style") or "").background
        if backdrop := backdrop or attributes.get("background") or attributes.get("bgcolor"):
            white = backdrop.lower() in _WHITE
            break
        node = node.parent
    known.update(dict.fromkeys(path, white))
    return white


def _unstyled_text(top: LexborNode) -> list[LexborNode]:
    """The text nodes under `top` that no element in between could have made readable again."""
    found, pending = [], [top]
    while pending:
        for child in pending.pop().iter(include_text=True):
            if child.is_text_node:
                found.append(child)
            elif child.is_element_node and child.tag != "a" and not child.attributes:
                pending.append(child)
    return found
