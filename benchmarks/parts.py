"""CPU time of every built-in part on its own, on usual input and on ten times as much.

    python benchmarks/parts.py [--ham PATH --spam PATH]

Without paths the mail is generated. Exits 1 if a part's time grows much faster than its input.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

from mailfilter import Counts, Message
from mailfilter.config.ensemble import MemberConfig, PluginsConfig
from mailfilter.evaluation.corpus import read_examples
from mailfilter.evaluation.search.extractors import variants
from mailfilter.registry import Registry, label
from mailfilter.scoring.extraction import extract
from mailfilter.scoring.member import MessageMember
from mailfilter.training.dataset import Dataset
from mailfilter.training.member import fit_member

WORST_GROWTH = 50
"""Ten times the input, with room for arrays that outgrow the caches. A quadratic part would show 100."""
EXAMPLES = 600
CHARACTERS = 3000
FEATURES = 500_000
PROSE = (
    "Meet @ann at 3:05 pm on 2 May 2024 :) See http://shop.example/a or mail a@b.example #fun. "
    + "word " * 40
)
HOSTILE = [*"a1 .@#:(-'/😀", "a.", "a@", "1:", "1/", "1 may ", "a'", ":-", "\n ", "www.", "http://"]
HOSTILE_HTML = ["<img ", '<a href="http://a.example">a.a.a.a.a.a</a>', "<p hidden>a</p>"]
OPTIONS = {
    "sklearn": [{"estimator": "sklearn.linear_model.RidgeClassifier"}],
    "svm": [{}, {"kernel": "rbf"}],
    "graham": [{}, {"combining": "fisher"}],
}
RULES = "[[rule]]\nif.header.subject = 'free|won'\nunless.text = 'agenda'\nthen = 'spam'"


def seconds(function, *arguments):
    """The mean CPU time of as many calls as fit in 20 ms."""
    start, calls = time.process_time(), 0
    while (spent := time.process_time() - start) < 0.02 or not calls:
        function(*arguments)
        calls += 1
    return spent / calls


def parsed(unit, size, kind="plain"):
    body = unit * (size // len(unit))
    head = f"Subject: {body[: size // 20].replace(chr(10), ' ')}\nContent-Type: text/{kind}; charset=utf-8\n"
    message = Message(f"{head}\nx {body} x".encode())
    _ = message.links, message.subject
    return message


def extractors(registry):
    texts = [
        (PROSE, "plain"),
        *((unit, "plain") for unit in HOSTILE),
        *((unit, "html") for unit in HOSTILE_HTML),
    ]
    pairs = [[parsed(unit, CHARACTERS * scale, kind) for scale in (1, 10)] for unit, kind in texts]
    for part in [*variants(registry), {"name": "words", "n": 3, "stem": "english"}]:
        extractor = registry.build("extractor", part)
        usual, *hostile = ([seconds(extract, extractor, message) for message in pair] for pair in pairs)
        yield label(part), *usual
        # The slowest text is where growth would matter.
        yield "  on its worst text", *max(hostile, key=lambda pair: pair[1])


def selectors(registry):
    chance = np.random.default_rng(0)
    tables = [
        Counts(*chance.integers(1, 900, (2, size)).astype(float), 1000, 1000)
        for size in (FEATURES, 10 * FEATURES)
    ]
    for name in sorted(registry.offers["selector"]):
        yield name, *(seconds(registry.build("selector", name), counts) for counts in tables)


def classifiers(registry, examples):
    words = {"words": registry.build("extractor", "words")}
    datasets = [Dataset.of(examples[::step], words) for step in (10, 1)]
    messages = [Message(raw) for raw, _ in examples[:: len(examples) // 20]]
    found = [{"words": extract(words["words"], message)} for message in messages]

    def vote(member):
        for message, features in zip(messages, found, strict=True):
            member.vote(message, words) if isinstance(member, MessageMember) else member.vote(features)

    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_text(RULES)
        for name in sorted(registry.offers["classifier"]):
            for options in OPTIONS.get(name, [{}]):
                part = {"name": name, **options} | ({"file": file.name} if name == "rules" else {})
                config = MemberConfig(part, ("words",), "chi2", 2000)
                members = [fit_member(dataset, config, registry) for dataset in datasets]
                title = label({"name": name, **options})
                yield f"{title} fit", *(seconds(fit_member, each, config, registry) for each in datasets)
                yield "  a vote", *(seconds(vote, member) / len(messages) for member in members)


def combiners(registry):
    chance = np.random.default_rng(0)
    labels = np.arange(10 * EXAMPLES) % 2
    votes = (chance.random((len(labels), 30)) + labels[:, None] / 2) / 1.5
    for name in sorted(registry.offers["combiner"]):
        few, many = (registry.build("combiner", name) for _ in range(2))
        if hasattr(few, "fit"):
            many.fit(votes, labels)
            yield (
                f"{name} fit",
                *(seconds(few.fit, votes[:n, :3], labels[:n]) for n in (EXAMPLES, len(labels))),
            )
        yield f"{name}, 3 and 30 votes", seconds(few, votes[0, :3].tolist()), seconds(many, votes[0].tolist())


def generated():
    chance = np.random.default_rng(0)
    for number in range(10 * EXAMPLES):
        spam = number % 3 == 0
        ranks = chance.zipf(1.3, 300) % 50_000
        words = [f"{'s' if spam and rank % 17 == 0 and rank > 50 else 'w'}{rank}" for rank in ranks]
        yield f"Subject: {number}\n\n{' '.join(words)}".encode(), spam


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for option in "--ham", "--spam":
        parser.add_argument(option, type=Path, action="append", default=[])
    arguments = parser.parse_args()
    given = [(each.raw, each.spam) for each in read_examples(arguments.ham, arguments.spam, print)]
    examples, registry = given or list(generated()), Registry.load(PluginsConfig())
    sections = {
        f"Extractors, on {CHARACTERS:,} characters": extractors(registry),
        f"Selectors, on {FEATURES:,} features": selectors(registry),
        f"Classifiers, on {len(examples) // 10:,} examples": classifiers(registry, examples),
        f"Combiners, on {EXAMPLES} examples": combiners(registry),
    }
    too_steep = False
    for title, rows in sections.items():
        print(f"\n{title:62}{'usual, us':>12}{'10 x, us':>12}{'growth':>8}")
        for name, usual, larger in rows:
            steep = larger > WORST_GROWTH * usual
            too_steep |= steep
            print(
                f"{name:62}{usual * 1e6:12,.0f}{larger * 1e6:12,.0f}{larger / usual:8.1f}{' !' * steep}",
                flush=True,
            )
    return too_steep


if __name__ == "__main__":
    sys.exit(main())
