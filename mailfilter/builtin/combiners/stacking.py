"""The `stacking` combiner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mailfilter import Floats, Labels
from mailfilter.builtin.odds import log_odds, probability


@dataclass(kw_only=True)
class Stacking:
    """A linear SVM over the log-odds of the members' out-of-fold votes."""

    C: float = 1.0

    def __post_init__(self) -> None:
        if self.C <= 0:
            raise ValueError("C must be above 0")

    def fit(self, probabilities: Floats, labels: Labels) -> None:
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        logits = np.vectorize(log_odds)(probabilities)
        svm = LinearSVC(C=self.C, class_weight="balanced", dual=False).fit(logits, labels)
        margins = svm.decision_function(logits)[:, None]
        platt = LogisticRegression(class_weight="balanced").fit(margins, labels)
        slope = platt.coef_[0, 0]
        self.weights: list[float] = (slope * svm.coef_[0]).tolist()
        self.intercept = float(slope * svm.intercept_[0] + platt.intercept_[0])

    def __call__(self, votes: Sequence[float | None]) -> float:
        terms = (weight * log_odds(vote) for weight, vote in zip(self.weights, votes, strict=True))
        return probability(sum(terms, self.intercept))
