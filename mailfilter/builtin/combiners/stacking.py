"""The `stacking` combiner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from mailfilter import Floats, Labels
from mailfilter.builtin.odds import SUREST, log_odds, probability


@dataclass(kw_only=True)
class Stacking:
    """A linear SVM over the log-odds of the members' out-of-fold votes."""

    C: Annotated[float, Meta(gt=0)] = 1.0

    def fit(self, probabilities: Floats, labels: Labels) -> None:
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        logits = _logits(probabilities)
        svm = LinearSVC(C=self.C, class_weight="balanced", dual=False).fit(logits, labels)
        margins = svm.decision_function(logits)[:, None]
        platt = LogisticRegression(class_weight="balanced").fit(margins, labels)
        slope = platt.coef_[0, 0]
        self.weights: list[float] = (slope * svm.coef_[0]).tolist()
        self.intercept = float(slope * svm.intercept_[0] + platt.intercept_[0])

    def __call__(self, votes: Sequence[float | None]) -> float:
        terms = (weight * log_odds(vote) for weight, vote in zip(self.weights, votes, strict=True))
        return probability(sum(terms, self.intercept))

    def margins(self, probabilities: Floats) -> Floats:
        """The log-odds of the score, for many rows of votes at once."""
        return np.asarray(_logits(probabilities) @ self.weights + self.intercept)


def _logits(votes: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.log(np.maximum(votes, SUREST) / np.maximum(1 - votes, SUREST))))
