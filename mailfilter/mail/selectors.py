"""Which elements the rules of a style sheet apply to."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from mailfilter.mail.styles import DECLARATION
from mailfilter.mail.stylesheets import Applies, Rule, showing_only

_SELECTOR_CHARACTERS = 300
_BRACKETS = r"\[[^\[\]]*+\]|\([^()]*+\)"
_BRACKETED = re.compile(_BRACKETS)
_SELECTOR = re.compile(rf"(?:[^,\[(]++|{_BRACKETS}|[\[(])++")
_COMPOUND = re.compile(rf"\s*+([>+~]?)\s*+((?:[^\s>+~\[(]++|{_BRACKETS}|[\[(])++)")
_NAME = re.compile(r"(?:\A|[.#])[\w-]+")
_SLOW_COMPOUND = re.compile(r":has\(|\(.*[\w\])*][\s>+~]+[a-z.#\[*:]", re.I | re.S)
_MAY_BE_INVALID = re.compile(r"[^\w\s.#,>*-]|[.#]\d")


class Allowance:
    """How much more work a page's styles may take. A step is about a microsecond."""

    def __init__(self, steps: float) -> None:
        self.steps = steps

    def covers(self, steps: float) -> bool:
        self.steps -= steps
        return self.steps > 0


class _Selector(NamedTuple):
    specificity: tuple[int, int, int]
    compounds: list[tuple[str, str]]
    """The part for each element, such as `td.wide`, after its combinator: one of `>+~`, or none."""
    names: frozenset[str]
    """The tag, classes and id that the last compound asks for, as in `td`, `.wide` and `#top`."""


def names_of_elements(elements: Iterable[LexborNode]) -> set[str]:
    names = set()
    for element in elements:
        attributes = element.attributes
        names.add(element.tag or "")
        if "id" in attributes:
            names.add(f"#{attributes['id']}")
        if classes := attributes.get("class"):
            names.update([f".{name}" for name in classes[:1000].split()])
    return names


class Matches:
    """The declarations that rules make for each element of a page."""

    def __init__(self, tree: LexborHTMLParser, tags: int, allowance: Allowance) -> None:
        self._tree, self._allowance, self._query_steps = tree, allowance, 5 + tags / 20
        self._found: dict[str, list[LexborNode] | None] = {}
        self._matched: list[tuple[tuple[int, int, int], int, str, list[LexborNode]]] = []

    def add(self, rules: list[Rule], within: set[str] | None = None) -> bool:
        """Match rules, or just those that ask for no names outside `within`. True if any matches."""
        before = len(self._matched)
        for rule in rules:
            if not self._allowance.covers(1 + len(rule.selectors) / 3):
                break
            for selector in _selectors(rule.selectors):
                if within is None or (
                    selector.names <= within and DECLARATION.search(f";{rule.declarations}")
                ):
                    self._add(rule, selector)
        return len(self._matched) > before

    def declarations(self) -> dict[int, str]:
        """By each element's `mem_id`, in rising order of precedence."""
        declared: dict[int, str] = {}
        for _, _, declarations, elements in sorted(self._matched, key=lambda match: match[:2]):
            if not self._allowance.covers(len(elements) * (0.3 + len(declarations) / 200)):
                break
            for element in elements:
                declared[element.mem_id] = f"{declared.get(element.mem_id, '')}{declarations};"
        return declared

    def _add(self, rule: Rule, selector: _Selector) -> None:
        elements, sure = self._select(selector), rule.applies is Applies.ALWAYS
        if elements is None:  # It may apply to any element that has its names.
            query = "".join(sorted(selector.names, key=lambda name: name[0] in ".#"))
            elements, sure = ("::" not in selector.compounds[-1][1] and self._find(query)) or [], False
        if not elements:
            return
        if sure and _MAY_BE_INVALID.search(rule.selectors):  # One invalid selector voids the whole rule.
            compounds = [compound for each in _selectors(rule.selectors) for _, compound in each.compounds]
            sure = self._allowance.covers(len(compounds)) and None not in map(self._find, compounds)
        if declarations := rule.declarations if sure else showing_only(rule.declarations):
            self._matched.append((selector.specificity, rule.position, declarations, elements))

    def _select(self, selector: _Selector) -> list[LexborNode] | None:
        """The parser takes exponential time over combinators, so it is asked for one compound at a time."""
        elements = None
        for combinator, compound in selector.compounds:
            found = self._find(compound)
            if not found or not self._allowance.covers(len(found)):
                return found
            elements = found if elements is None else self._related(found, combinator, elements)
        return elements

    def _related(
        self, found: list[LexborNode], combinator: str, before: list[LexborNode]
    ) -> list[LexborNode]:
        """Those `found` that stand to one of the elements `before` as the combinator says."""
        verdicts, related = {element.mem_id: True for element in before}, []
        for element in found:
            path, node = [], _neighbour(element, combinator)
            while combinator in ("", "~") and node is not None and node.mem_id not in verdicts:
                path.append(node.mem_id)
                node = _neighbour(node, combinator)
            verdict = node is not None and verdicts.get(node.mem_id, False)
            verdicts.update(dict.fromkeys(path, verdict))
            self._allowance.steps -= len(path)
            if verdict:
                related.append(element)
        return related

    def _find(self, compound: str) -> list[LexborNode] | None:
        """None if the parser cannot tell, or not quickly."""
        if compound not in self._found:
            self._found[compound] = None
            steps = self._query_steps * (1 + len(compound) // 20)
            if ":" in compound and ("nth-" in compound.lower() or "of-type" in compound.lower()):
                steps *= 1 + self._query_steps / 3  # It counts the siblings of every element.
            if self._allowance.covers(steps) and not _SLOW_COMPOUND.search(compound):
                try:
                    self._found[compound] = self._tree.css(compound)
                except SelectolaxError:
                    return None
        return self._found[compound]


def _neighbour(element: LexborNode, combinator: str) -> LexborNode | None:
    if combinator in ("", ">"):
        return element.parent
    node = element.prev
    while node is not None and not node.is_element_node:
        node = node.prev
    return node


def _selectors(selectors: str) -> list[_Selector]:
    return (_cached_list if len(selectors) < _SELECTOR_CHARACTERS else _list)(selectors)


def _list(selectors: str) -> list[_Selector]:
    parsed = []
    for selector in _SELECTOR.findall(selectors):
        if not (compounds := _COMPOUND.findall(selector[:_SELECTOR_CHARACTERS])):
            continue
        bare = _BRACKETED.sub("[", selector)
        classes = bare.count(".") + bare.count("[") + bare.count(":")
        tags = sum([compound[0].isalpha() for _, compound in compounds])
        names = _NAME.findall(_BRACKETED.sub("[", compounds[-1][1]))
        names = [name if name[0] in ".#" else name.lower() for name in names]
        parsed.append(_Selector((bare.count("#"), classes, tags), compounds, frozenset(names)))
    return parsed


_cached_list = lru_cache(maxsize=4096)(_list)
