"""Fit the built-in weights of the traits, and write them to mailfilter/adjust/weights.py.

python -m benchmarks.weights CORPORA

benchmarks/accuracy.md gives the method. Figures come from `held_out`, never from the written weights.
"""

import argparse
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from zlib import crc32

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.protocols import Corpus, read_corpora
from mailfilter import Message
from mailfilter.adjust import weights
from mailfilter.adjust.traits import GOOD_TRAITS, Trait, traits
from mailfilter.mail.freemail import domain_of

FOLDS = 5
SHARES = {
    ("household", False): 120,
    ("notices", False): 100,
    ("lists", False): 20,
    ("spamassassin", False): 50,
    ("household", True): 130,
    ("lists", True): 130,
    ("recent-spam", True): 20,
    ("spamassassin", True): 50,
}
"""How many messages each corpus's ham or spam counts as, whatever its size."""
LASSO, RIDGE = 0.1, 1.5
TEMPLATE = '''"""The log-odds of spam that each trait adds. benchmarks/weights.py writes this file."""

WEIGHTS = {{
{}}}
'''


def fold_of(message: Message) -> int:
    """A sender keeps to one fold under every top-level domain."""
    return crc32(_sender(message).encode()) % FOLDS


def _sender(message: Message) -> str:
    return domain_of(message.sender).partition(".")[0] or message.subject


class Fitter:
    """A logistic regression in which each trait may only speak for a message, or only against it."""

    def __init__(self, corpora: Mapping[str, Corpus]) -> None:
        self._signs = np.array([-1 if trait in GOOD_TRAITS else 1 for trait in Trait])
        rows = []
        for (name, spam), share in SHARES.items():
            messages = [Message(corpora[name].raws[row]) for row in corpora[name].rows(spam)]
            sent = Counter(map(_sender, messages))
            counts = np.array([sent[_sender(message)] ** -0.7 for message in messages])
            # Commercial mail and people's letters each get an intercept, which is then dropped.
            letters = name == "spamassassin" or (name, spam) == ("lists", False)
            for message, count in zip(messages, counts / counts.sum() * share, strict=True):
                found = traits(message)
                row = [*(self._signs * [trait in found for trait in Trait]), letters, not letters]
                rows.append((row, spam, count, fold_of(message)))
        self._rows, self._labels, self._counts, self._folds = map(np.array, zip(*rows, strict=True))

    def fit(self, without: int | None = None) -> dict[str, float]:
        counts, penalised = self._counts * (self._folds != without), np.arange(len(Trait) + 2) < len(Trait)

        def loss(fit: np.ndarray) -> tuple[float, np.ndarray]:
            odds = self._rows @ fit
            value = counts @ (np.logaddexp(0, odds) - self._labels * odds)
            slope = self._rows.T @ (counts * (expit(odds) - self._labels))
            return value + penalised @ (LASSO * fit + RIDGE / 2 * fit**2), slope + penalised * (
                LASSO + RIDGE * fit
            )

        bounds = [(0 if each else None, None) for each in penalised]
        sizes = minimize(loss, np.zeros(len(penalised)), jac=True, bounds=bounds).x[penalised]
        return {
            trait.name: round(float(size), 1) for trait, size in zip(Trait, sizes * self._signs, strict=True)
        }

    def held_out(self) -> list[dict[str, float]]:
        """For each fold, the weights fitted without its senders."""
        return [self.fit(fold) for fold in range(FOLDS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    fitted = Fitter(read_corpora(parser.parse_args().corpora)).fit()
    lines = "".join(f'    "{name}": {weight},\n' for name, weight in fitted.items())
    Path(weights.__file__).write_text(TEMPLATE.format(lines))


if __name__ == "__main__":
    main()
