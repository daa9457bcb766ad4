"""The default config's errors beside bogofilter's and Rspamd's, then under stress.

python -m benchmarks.accuracy CORPORA [--no-peers] [--only TASK...]

benchmarks/accuracy.md describes the corpora and the tasks.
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
from benchmarks.protocols import TASKS, TODAY, Corpus, Split, five_fold, read_corpora
from benchmarks.tables import heading, row
from benchmarks.tricks import TRICKS, disguise, forge_thread
from benchmarks.weights import Fitter, fold_of
from mailfilter import Message, Verdict
from mailfilter.adjust.snapshots import Snapshots
from mailfilter.config import Config
from mailfilter.pipeline.parts import Parts
from mailfilter.pipeline.stages import Pipeline
from mailfilter.registry import Registry
from mailfilter.training.dataset import Dataset
from mailfilter.training.fit import fit, weigh

PADDING_WORDS = 200
Weights = list[dict[str, float]]


class Taught:
    """The daemon's pipeline, judging each message by weights that were fitted without its sender's domain."""

    def __init__(self, corpus: Corpus, rows: list[int], weights: Weights) -> None:
        config = Config()
        registry = Registry.load(config.plugins)
        examples = [(corpus.raws[row], corpus.spam[row]) for row in rows]
        dataset = Dataset.of(examples, registry.extractors(config.ensemble))
        trained = fit(dataset, config.ensemble, registry)
        self._models = [
            replace(trained.model, **weigh(dataset, trained.scores, trained.stretches, each))
            for each in weights
        ]
        self._pipeline = Pipeline(Parts(Snapshots(config, registry)))

    def judge(self, raws: Iterable[bytes]) -> Iterator[peers.Judgement]:
        for raw in raws:
            self._pipeline.snapshots.model = self._models[fold_of(Message(raw))]
            ruling = self._pipeline.judge_stored(raw).ruling
            yield ruling.score, ruling.verdict is Verdict.SPAM

    def junks(self, raws: Iterable[bytes]) -> list[bool]:
        return [junked for _, junked in self.judge(raws)]


def run(name: str, corpus: Corpus, split: Split, weights: Weights) -> list[peers.Judgement]:
    learned, judged = split
    if name == "mailfilter":
        return list(Taught(corpus, learned, weights).judge([corpus.raws[row] for row in judged]))
    with tempfile.TemporaryDirectory() as scratch:
        paths = peers.write_files(Path(scratch, "mail"), corpus.raws)
        with peers.rspamd() if name == "Rspamd" else nullcontext(peers.Bogofilter(Path(scratch))) as peer:
            for spam in (False, True):
                peer.learn([paths[row] for row in learned if corpus.spam[row] == spam], spam)
            return peer.judge([paths[row] for row in judged])


def report(
    task: str, name: str, corpus: Corpus, splits: Iterable[Split], truth: list[bool], weights: Weights
) -> None:
    outcomes = [
        (truth[row], *judgement)
        for split in splits
        for row, judgement in zip(split[1], run(name, corpus, split, weights), strict=True)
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


def stress(corpus: Corpus, other: Corpus, weights: Weights) -> None:
    for ham, spam in ((10, 10), (50, 50), (200, 200), (1000, 50), (50, 1000)):
        task = f"{ham} ham + {spam} spam, 5 draws"
        report(task, "mailfilter", corpus, draws(corpus, ham, spam), corpus.spam, weights)
    report(
        "enron1, 50 ham + 50 spam, 5 draws", "mailfilter", other, draws(other, 50, 50), other.spam, weights
    )
    chance = random.Random(0)
    mislabelled = replace(corpus, spam=[spam != (chance.random() < 0.02) for spam in corpus.spam])
    report("5-fold, 2 % of labels wrong", "mailfilter", mislabelled, five_fold(corpus), corpus.spam, weights)


def strangers(corpora: dict[str, Corpus], weights: Weights) -> None:
    """What each site makes of mail from other archives."""
    others = corpora["notices"].raws, corpora["recent-spam"].raws
    heading("taught as", f"of {len(others[0])} notices, junked", f"of {len(others[1])} recent spam, caught")
    for task in (*TODAY, "SpamAssassin later"):
        source, protocol = TASKS[task]
        taught = Taught(corpora[source], next(protocol(corpora[source]))[0], weights)
        row(task, *(sum(taught.junks(raws)) for raws in others))


def tricks(corpus: Corpus, other: Corpus, weights: Weights) -> None:
    chance = random.Random(0)

    def prose(source: Corpus, rows: list[int]) -> str:
        texts = [Message(source.raws[row]).text[:1000] for row in chance.sample(rows, 8)]
        return " ".join(" ".join(texts).split()[:PADDING_WORDS])

    caught: dict[str, list[list[bool]]] = {trick: [[], []] for trick in TRICKS}
    plain, forged = [], []
    for learned, judged in five_fold(corpus):
        taught = Taught(corpus, learned, weights)
        spam = [corpus.raws[row] for row in judged if corpus.spam[row]]
        plain += taught.junks(spam)
        forged += taught.junks(forge_thread(raw, number) for number, raw in enumerate(spam))
        sources = (other, other.rows(False)), (corpus, [row for row in judged if not corpus.spam[row]])
        for column, source in enumerate(sources):
            goods = [prose(*source) for _ in spam]
            for trick in TRICKS:
                disguised = [disguise(raw, trick, good) for raw, good in zip(spam, goods, strict=True)]
                caught[trick][column] += taught.junks(disguised)
    heading("trick", "caught, with a stranger's prose", "caught, with the site's own ham")
    for trick, columns in caught.items():
        row(trick, *(f"{np.mean(column):.1%}" for column in columns))
    print(f"\nCaught as sent: {np.mean(plain):.1%}; with forged thread headers: {np.mean(forged):.1%}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument(
        "--only", nargs="+", choices=[*TASKS, "stress", "strangers", "tricks"], metavar="TASK"
    )
    options = parser.parse_args()
    corpora = read_corpora(options.corpora)
    weights = Fitter(corpora).held_out()
    heading("task", "filter", "ham / spam judged", "right at 0.5", "1-AUC", "ham junked", "spam missed")
    for task, (source, protocol) in TASKS.items():
        # Rspamd's rules need whole messages, and two corpora have only a subject and a body.
        rivals = ["bogofilter"] if source in ("lingspam", "enron1") else ["bogofilter", "Rspamd"]
        if task in (options.only or TASKS):
            for name in ["mailfilter", *([] if options.no_peers else rivals)]:
                report(task, name, corpora[source], protocol(corpora[source]), corpora[source].spam, weights)
    wanted = options.only or ("stress", "strangers", "tricks")
    if "stress" in wanted:
        stress(corpora["spamassassin"], corpora["enron1"], weights)
    if "strangers" in wanted:
        strangers(corpora, weights)
    if "tricks" in wanted:
        tricks(corpora["spamassassin"], corpora["lingspam"], weights)


if __name__ == "__main__":
    main()
