"""Which elements the rules of a style sheet apply to."""

import re
from collections.abc import Container, Iterable
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from mailfilter.mail.stylesheets import Applies, Rule, showing_only

_SELECTOR_CHARACTERS = 300
_BRACKETS = r"\[[^\[\]]*+\]|\([^()]*+\)"
_BRACKETED = re.compile(_BRACKETS)
_SELECTOR = re.compile(rf"(?:[^,\[(]++|{_BRACKETS}|[\[(])++")
_COMPOUND = re.compile(rf"\s*+([>+~]?)\s*+((?:[^\s>+~\[(]++|{_BRACKETS}|[\[(])++)")
_NAME = re.compile(r"(?:\A|[.#])[\w-]+")
_SLOW_COMPOUND = re.compile(r":has\(|\(.*[\w\])*][\s>+~]+[a-z.#\[*:]", re.I | re.S)
_CLASSLESS = re.compile(r"(?:\A|[\s,>+~])[^\s,>+~.#]++\s*+(?:,|\Z)|[(\[]")
"""Finds a selector that may match an element with no class and no id."""
_COUNTS_SIBLINGS = re.compile("nth-|of-type", re.I)
_EARLY_QUERIES = 10
"""So many are made without first counting the page's elements."""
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
    is_lineal: bool
    """Whether it speaks only of an element and its ancestors."""
    lineage: frozenset[str]
    """Names that the element and its ancestors must have between them."""


def _names(elements: Iterable[LexborNode]) -> set[str]:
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

    def __init__(self, tree: LexborHTMLParser, allowance: Allowance) -> None:
        self._tree, self._allowance = tree, allowance
        self._found: dict[str, list[LexborNode] | None] = {}
        self._verdicts: dict[tuple[object, ...], dict[int, bool]] = {}
        """For selectors that start alike, as `.intro p` and `.intro a` do."""
        self._matched: list[tuple[tuple[int, int, int], int, str, list[LexborNode]]] = []

    def add(self, rules: list[Rule]) -> None:
        for rule in rules:
            for selector in self._selectors(rule):
                self._add(rule, selector)

    def add_for(self, elements: dict[int, LexborNode], rules: list[Rule], properties: set[str]) -> bool:
        """Match the rules that name one of the properties, for just these elements. True if any matches.

        The elements are given by `mem_id`, and include all their ancestors.
        """
        wanted = {rule for name in properties for rule in rules if name in rule[2]}
        before, names = len(self._matched), _names(elements.values()) if wanted else set()
        marks = [name for name in names if name[0] in ".#"]
        if wanted and self._allowance.covers(len(elements) + len(wanted) * (1 + len(marks) / 10)):
            for rule in sorted(wanted):
                if any(map(rule[1].__contains__, marks)) or _CLASSLESS.search(rule[1]):
                    for selector in self._selectors(rule):
                        if selector.lineage <= names:
                            self._add(rule, selector, elements if selector.is_lineal else None)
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

    def _selectors(self, rule: Rule) -> list[_Selector]:
        selectors = rule[1]
        if not self._allowance.covers(5 + len(selectors) / 5 + 5 * selectors.count(",")):
            return []
        return (_cached_list if len(selectors) < _SELECTOR_CHARACTERS else _list)(selectors)

    def _add(self, rule: Rule, selector: _Selector, within: Container[int] | None = None) -> None:
        position, selectors, declarations, applies = rule
        elements, sure = self._select(selector, within), applies is Applies.ALWAYS
        if elements is None and "::" not in selector.compounds[-1][1]:
            # The selector is not understood, so it may apply to any element that has its names.
            query = "".join(sorted(selector.names, key=lambda name: name[0] in ".#"))
            elements, sure = self._find(query or "*"), False
        if not elements or not self._allowance.covers(len(declarations) / 20):
            return
        if sure and _MAY_BE_INVALID.search(selectors):  # One invalid selector voids the whole rule.
            compounds = [compound for each in self._selectors(rule) for _, compound in each.compounds]
            sure = None not in map(self._find, compounds)
        if declarations := declarations if sure else showing_only(declarations):
            self._matched.append((selector.specificity, position, declarations, elements))

    def _select(self, selector: _Selector, within: Container[int] | None) -> list[LexborNode] | None:
        """The parser takes exponential time over combinators, so it is asked for one compound at a time."""
        elements = None
        for length, (combinator, compound) in enumerate(selector.compounds):
            found = self._find(compound)
            if found and within is not None and self._allowance.covers(len(found) / 20):
                found = [element for element in found if element.mem_id in within]
            if not found or not self._allowance.covers(len(found)):
                return found
            if elements is not None:
                start = within is None, combinator, *selector.compounds[:length]
                if start not in self._verdicts:
                    self._verdicts[start] = {element.mem_id: True for element in elements}
                found = self._related(found, combinator, self._verdicts[start])
            elements = found
        return elements

    def _related(
        self, found: list[LexborNode], combinator: str, verdicts: dict[int, bool]
    ) -> list[LexborNode]:
        """Those `found` from which the combinator leads to an element with a true verdict.

        The elements that are passed on the way get their verdicts too.
        """
        related, step = [], _parent if combinator in ("", ">") else _previous
        for element in found:
            path, node = [], step(element)
            while combinator in ("", "~") and node is not None and (place := node.mem_id) not in verdicts:
                path.append(place)
                node = step(node)
            verdict = node is not None and verdicts.get(node.mem_id, False)
            if path:
                verdicts.update(dict.fromkeys(path, verdict))
                self._allowance.steps -= len(path)
            if verdict:
                related.append(element)
        return related

    @cached_property
    def _size(self) -> int:
        return len(self._tree.css("*"))

    def _find(self, compound: str) -> list[LexborNode] | None:
        """None if the parser cannot tell, or not quickly."""
        if compound not in self._found:
            self._found[compound] = None
            counts_siblings = ":" in compound and _COUNTS_SIBLINGS.search(compound)
            size = self._size if counts_siblings or len(self._found) > _EARLY_QUERIES else 500
            steps = (5 + size / 40) * (1 + len(compound) // 20) + (size**2 / 200 if counts_siblings else 0)
            if self._allowance.covers(steps) and not _SLOW_COMPOUND.search(compound):
                try:
                    self._found[compound] = self._tree.css(compound)
                except SelectolaxError:
                    return None
        return self._found[compound]


_parent = attrgetter("parent")


def _previous(element: LexborNode) -> LexborNode | None:
    node = element.prev
    while node is not None and not node.is_element_node:
        node = node.prev
    return node


def _names_in(compound: str) -> frozenset[str]:
    names = _NAME.findall(_BRACKETED.sub("[", compound))
    return frozenset([name if name[0] in ".#" else name.lower() for name in names])


def _list(selectors: str) -> list[_Selector]:
    parsed = []
    for selector in _SELECTOR.findall(selectors):
        if not (compounds := _COMPOUND.findall(selector[:_SELECTOR_CHARACTERS])):
            continue
        bare = _BRACKETED.sub("[", selector)
        classes = bare.count(".") + bare.count("[") + bare.count(":")
        tags = sum([compound[0].isalpha() for _, compound in compounds])
        names = [_names_in(compound) for _, compound in compounds]
        is_lineal = "+" not in bare and "~" not in bare
        lineage = frozenset().union(*names) if is_lineal else names[-1]
        parsed.append(_Selector((bare.count("#"), classes, tags), compounds, names[-1], is_lineal, lineage))
    return parsed


_cached_list = lru_cache(maxsize=4096)(_list)
