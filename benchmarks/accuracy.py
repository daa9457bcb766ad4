"""The default ensemble's errors beside bogofilter's and Rspamd's, then under stress.

python -m benchmarks.accuracy CORPORA [--no-peers]

CORPORA holds spamassassin/, lingspam/, enron1/ and recent-spam/, each with ham/ and spam/.
"""

import argparse
import random
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import peers
from benchmarks.protocols import TASKS, Corpus, Split, five_fold, read_corpus
from benchmarks.tables import heading, row
from benchmarks.tricks import TRICKS, disguise
from mailfilter import Message, Verdict
from mailfilter.config.ensemble import EnsembleConfig, PluginsConfig
from mailfilter.registry import Registry
from mailfilter.scoring.model import Model
from mailfilter.training.fit import train

PADDING_WORDS = 200


def trained(corpus: Corpus, rows: list[int]) -> Model:
    examples = [(corpus.raws[row], corpus.spam[row]) for row in rows]
    return train(examples, EnsembleConfig(), Registry.load(PluginsConfig())).model


def judge(model: Model, raws: Iterable[bytes]) -> list[peers.Judgement]:
    results = [model.score(Message(raw)) for raw in raws]
    return [(result.score, result.verdict() is Verdict.SPAM) for result in results]


def run(name: str, corpus: Corpus, learned: list[int], judged: list[int]) -> list[peers.Judgement]:
    if name == "mailfilter":
        return judge(trained(corpus, learned), [corpus.raws[row] for row in judged])
    with tempfile.TemporaryDirectory() as scratch:
        paths = peers.write_files(Path(scratch, "mail"), corpus.raws)
        with peers.rspamd() if name == "Rspamd" else nullcontext(peers.Bogofilter(Path(scratch))) as peer:
            for spam in (False, True):
                peer.learn([paths[row] for row in learned if corpus.spam[row] == spam], spam)
            return peer.judge([paths[row] for row in judged])


def report(task: str, name: str, corpus: Corpus, splits: Iterable[Split], truth: list[bool]) -> None:
    outcomes = [
        (truth[row], *judgement)
        for learned, judged in splits
        for row, judgement in zip(judged, run(name, corpus, learned, judged), strict=True)
    ]
    spam, scores, junked = map(np.array, zip(*outcomes, strict=True))
    accuracy = f"{np.mean((scores > 0.5) == spam):.2%}" if name != "Rspamd" else "-"
    row(
        task,
        name,
        f"{sum(~spam)} / {sum(spam)}",
        accuracy,
        f"{1 - roc_auc_score(spam, scores):.3%}",
        sum(junked & ~spam),
        sum(spam & ~junked),
    )


def draws(corpus: Corpus, ham: int, spam: int) -> Iterator[Split]:
    for seed in range(5):
        chance = random.Random(seed)
        learned = chance.sample(corpus.rows(False), ham) + chance.sample(corpus.rows(True), spam)
        yield learned, corpus.rest(learned)


def stress(corpus: Corpus) -> None:
    for ham, spam in ((10, 10), (50, 50), (200, 200), (1000, 50), (50, 1000)):
        report(
            f"{ham} ham + {spam} spam, 5 draws", "mailfilter", corpus, draws(corpus, ham, spam), corpus.spam
        )
    chance = random.Random(0)
    mislabelled = replace(corpus, spam=[spam != (chance.random() < 0.02) for spam in corpus.spam])
    report("5-fold, 2 % of labels wrong", "mailfilter", mislabelled, five_fold(corpus), corpus.spam)


def tricks(corpus: Corpus, other: Corpus, recent: Corpus) -> None:
    chance = random.Random(0)

    def prose(source: Corpus, rows: list[int]) -> str:
        texts = [Message(source.raws[row]).text[:1000] for row in chance.sample(rows, 8)]
        return " ".join(" ".join(texts).split()[:PADDING_WORDS])

    caught: dict[str, list[list[bool]]] = {trick: [[], []] for trick in TRICKS}
    for learned, judged in five_fold(corpus):
        model = trained(corpus, learned)
        spam = [corpus.raws[row] for row in judged if corpus.spam[row]]
        sources = (other, other.rows(False)), (corpus, [row for row in judged if not corpus.spam[row]])
        for column, source in enumerate(sources):
            goods = [prose(*source) for _ in spam]
            for trick in TRICKS:
                disguised = [disguise(raw, trick, good) for raw, good in zip(spam, goods, strict=True)]
                caught[trick][column] += [junked for _, junked in judge(model, disguised)]
    heading("trick", "caught, with a stranger's prose", "caught, with the site's own ham")
    for trick, columns in caught.items():
        row(trick, *(f"{np.mean(column):.1%}" for column in columns))
    junked = [junked for _, junked in judge(trained(corpus, corpus.rest([])), recent.raws)]
    print(f"\nTrained on SpamAssassin alone, it catches {sum(junked)} of {len(junked)} in recent-spam.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    corpora = {
        name: read_corpus(options.corpora / name)
        for name in ("spamassassin", "lingspam", "enron1", "recent-spam")
    }
    heading("task", "filter", "ham / spam judged", "right at 0.5", "1-AUC", "ham junked", "spam missed")
    for task, (source, protocol) in TASKS.items():
        # Rspamd's rules need whole messages, and the other corpora have only a subject and a body.
        names = ["mailfilter", "bogofilter", "Rspamd"][
            : 1 if options.no_peers else 3 if source == "spamassassin" else 2
        ]
        for name in names:
            report(task, name, corpora[source], protocol(corpora[source]), corpora[source].spam)
    stress(corpora["spamassassin"])
    tricks(corpora["spamassassin"], corpora["lingspam"], corpora["recent-spam"])


if __name__ == "__main__":
    main()
