"""The corpora, and the ways of dividing each into mail to learn and mail to judge."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path

from mailfilter import Message

# The SpamAssassin corpus has fields that give the label away. No filter gets to see them.
_GIVEAWAY = re.compile(rb"^(?:X-Keywords|X-Status|Status|X-Spam[\w-]*):.*\n(?:[ \t].*\n)*", re.I | re.M)


@dataclass(frozen=True)
class Corpus:
    names: list[str]
    raws: list[bytes]
    spam: list[bool]

    def rows(self, spam: bool) -> list[int]:
        return [row for row, label in enumerate(self.spam) if label == spam]

    def rest(self, rows: list[int]) -> list[int]:
        return sorted(set(range(len(self.raws))) - set(rows))


Split = tuple[list[int], list[int]]
"""The rows to learn, and the rows to judge."""


def read_corpus(folder: Path) -> Corpus:
    """Ham then spam, each sorted by name."""
    paths = [path for label in ("ham", "spam") for path in sorted((folder / label).glob("*"))]
    if not paths:
        raise SystemExit(f"{folder} has no ham or spam folder")
    raws = [_clean(path.read_bytes()) for path in paths]
    return Corpus([path.name for path in paths], raws, [path.parent.name == "spam" for path in paths])


def _clean(raw: bytes) -> bytes:
    header, blank, body = raw.partition(b"\n\n")
    if header.startswith(b"From "):
        header = header.partition(b"\n")[2]
    return _GIVEAWAY.sub(b"", header + blank[:1]) + blank[1:] + body


def five_fold(corpus: Corpus) -> Iterator[Split]:
    for fold in range(5):
        judged = list(range(fold, len(corpus.raws), 5))
        yield corpus.rest(judged), judged


def later(corpus: Corpus) -> Iterator[Split]:
    learned = []
    for spam in (False, True):
        rows = sorted(corpus.rows(spam), key=lambda row: _arrival(corpus.raws[row]))
        learned += rows[: len(rows) * 6 // 10]
    yield learned, corpus.rest(learned)


def _arrival(raw: bytes) -> int:
    message = Message(raw)
    date = parsedate_tz(message.header("received").rpartition(";")[2]) or parsedate_tz(message.header("date"))
    return mktime_tz(date) if date else 0


def cold(corpus: Corpus) -> Iterator[Split]:
    learned = corpus.rows(False)[::83][:50] + corpus.rows(True)[::37][:50]
    yield learned, corpus.rest(learned)


def published_folds(corpus: Corpus) -> Iterator[Split]:
    for part in sorted({name[:6] for name in corpus.names}):
        judged = [row for row, name in enumerate(corpus.names) if name.startswith(part)]
        yield corpus.rest(judged), judged


def halves(corpus: Corpus) -> Iterator[Split]:
    learned = [row for rows in map(corpus.rows, (False, True)) for row in rows[: len(rows) // 2]]
    yield learned, corpus.rest(learned)


TASKS = {
    "SpamAssassin 5-fold": ("spamassassin", five_fold),
    "SpamAssassin later": ("spamassassin", later),
    "SpamAssassin cold": ("spamassassin", cold),
    "Ling-Spam 10-fold": ("lingspam", published_folds),
    "enron1 halves": ("enron1", halves),
}
