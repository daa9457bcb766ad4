"""The `rules` classifier."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import numpy as np

from mailfilter import Labels, Message
from mailfilter.builtin.classifiers import rulefile
from mailfilter.builtin.classifiers.rulelist import sentence

VOTES = {"ham": 0.0, "spam": 1.0, "abstain": None}


class Rules:
    """An administrator's if-then rules over headers, text and features, from a TOML file."""

    def __init__(
        self,
        *,
        file: str,
        strategy: Literal["first-match", "ham-first", "spam-first", "weighted"] = "first-match",
        default: Literal["abstain", "ham", "spam"] = "abstain",
    ) -> None:
        self.source, self.strategy, self.default = rulefile.read(file), strategy, default
        self.learn((), np.array([], int))

    def learn(self, examples: Iterable[tuple[Message, Mapping[str, float]]], labels: Labels) -> None:
        """Count the ham and spam that each rule matches, and last those that none does. No vote changes."""
        self.counts = np.zeros((len(rulefile.parse(self.source)) + 1, 2), int)
        self.examples = len(labels)
        for (message, features), label in zip(examples, labels, strict=True):
            self.counts[self._matching(message, features) or [-1], int(label)] += 1

    def judge(self, message: Message, features: Mapping[str, float]) -> float | None:
        rules = rulefile.parse(self.source)
        matching = [rules[place] for place in self._matching(message, features)]
        if not matching:
            return VOTES[self.default]
        if self.strategy == "weighted":
            spam = sum(rule.weight for rule in matching if rule.then == "spam")
            return spam / sum(rule.weight for rule in matching)
        # `min` takes the first of equals, and under `first-match` all are equal.
        return VOTES[min(matching, key=lambda rule: self.strategy != f"{rule.then}-first").then]

    def describe(self, names: Sequence[str]) -> list[str]:
        return [self._text(place) for place in [*range(len(self.counts) - 1), -1]]

    def reasons(self, message: Message, features: Mapping[str, float]) -> list[str]:
        return [self._text(place) for place in self._matching(message, features) or [-1]]

    def _matching(self, message: Message, features: Mapping[str, float]) -> list[int]:
        rules = rulefile.parse(self.source)
        return [place for place, rule in enumerate(rules) if rule.matches(message, features)]

    def _text(self, place: int) -> str:
        if place >= 0:
            rule = rulefile.parse(self.source)[place]
            phrases, spam = rule.phrases(), rule.then == "spam"
        elif self.default == "abstain":
            return "otherwise abstain"
        else:
            phrases, spam = [], self.default == "spam"
        counts = self.counts[place]
        return sentence(phrases, spam, counts.sum(), counts[int(spam)], self.examples)
