"""A bag of words."""

import re
from pathlib import Path

from mailfilter import Message
from mailfilter.builtin.extractors.stop_words import ENGLISH

_WORD = re.compile(r"\w+(?:['’]\w+)*|[$€£%]")
_SENTENCE_END = re.compile(r"[.!?](?!\S)|[。！？]|\n[ \t]*\n")


class Words:
    """The words of the subject and text, with optional stop words, stemming and n-grams within a sentence.

    `stop_words` drops the built-in English list, and `stop_words_file` the words in a file. `stem` names a
    Snowball language. `n` is the longest run of words that makes a feature.
    """

    reads_text = True

    def __init__(
        self,
        *,
        stop_words: bool = False,
        stop_words_file: str = "",
        stem: str = "",
        n: int = 1,
        limit: int = 20_000,
    ) -> None:
        if not 1 <= n <= 5 or limit < 1:
            raise ValueError("n must be from 1 to 5, and limit above 0")
        self.n = n
        self.limit = limit
        self._dropped = ENGLISH if stop_words else frozenset()
        if stop_words_file:
            self._dropped |= set(_WORD.findall(Path(stop_words_file).read_text("utf-8-sig").lower()))
        self._stemmer = None
        if stem:
            import Stemmer

            if stem.lower() not in Stemmer.algorithms():
                raise ValueError(f"stem must be one of {', '.join(Stemmer.algorithms())}")
            self._stemmer = Stemmer.Stemmer(stem.lower())

    def __call__(self, message: Message) -> list[str]:
        text = f"{message.subject}\n\n{message.text[: self.limit]}".lower()
        if self.n == 1:
            return self._words(text)
        return [
            " ".join(words[start : start + length])
            for words in map(self._words, _SENTENCE_END.split(text))
            for length in range(1, self.n + 1)
            for start in range(len(words) - length + 1)
        ]

    def _words(self, text: str) -> list[str]:
        words: list[str] = _WORD.findall(text)
        if self._dropped:
            words = [word for word in words if word not in self._dropped]
        return self._stemmer.stemWords(words) if self._stemmer else words
