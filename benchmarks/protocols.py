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


def joined(*corpora: Corpus) -> Corpus:
    return Corpus(
        [name for each in corpora for name in each.names],
        [raw for each in corpora for raw in each.raws],
        [spam for each in corpora for spam in each.spam],
    )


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


def halves_reversed(corpus: Corpus) -> Iterator[Split]:
    for learned, judged in halves(corpus):
        yield judged, learned


def office(corpus: Corpus) -> Iterator[Split]:
    """The corpus is `lists` and `household`, whose names start with a date. No commercial ham is learned."""
    household = [row for row, name in enumerate(corpus.names) if name[0].isdigit()]
    spam = [row for row in household if corpus.spam[row]]
    learned = corpus.rest(household) + spam[: len(spam) // 2]
    yield learned, corpus.rest(learned)


def channel(corpus: Corpus) -> Iterator[Split]:
    """One list is learned from the earlier half of its ham alone."""
    posts = [row for row, name in enumerate(corpus.names) if name.startswith("gvt-")]
    ham = [row for row in posts if not corpus.spam[row]]
    learned = corpus.rest(posts) + ham[: len(ham) // 2]
    yield learned, corpus.rest(learned)


def read_corpora(folder: Path) -> dict[str, Corpus]:
    names = "household lists notices recent-spam spamassassin lingspam enron1".split()  # noqa: SIM905
    corpora = {name: read_corpus(folder / name) for name in names}
    return corpora | {"office": joined(corpora["lists"], corpora["household"])}


TODAY = {
    "office": ("office", office),
    "household": ("household", halves),
    "household reversed": ("household", halves_reversed),
    "channel": ("lists", channel),
}
TASKS = TODAY | {
    "SpamAssassin 5-fold": ("spamassassin", five_fold),
    "SpamAssassin later": ("spamassassin", later),
    "SpamAssassin cold": ("spamassassin", cold),
    "Ling-Spam 10-fold": ("lingspam", published_folds),
    "enron1 halves": ("enron1", halves),
}
