"""What a quick model makes of each label, when it is trained on everybody else's."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from mailfilter.api.features import Floats
from mailfilter.api.progress import Progress
from mailfilter.config.ensemble import EnsembleConfig, MemberConfig
from mailfilter.registry import Registry
from mailfilter.scoring.calls import Call
from mailfilter.scoring.member import Indexes
from mailfilter.training import MIN_EXAMPLES
from mailfilter.training.dataset import Dataset, Labelled
from mailfilter.training.member import fit_member, outputs

_FOLDS = 5
_YARDSTICKS = 60
"""At most this many examples of each class are left out of a fit, to show where typical ham and spam lie."""
_JUDGE = MemberConfig(
    classifier={"name": "svm", "C": 10, "intercept": False},
    extractors=("wordpairs", "headergrams"),
    selector="df",
    keep=150_000,
    weighting="log-tfidf",
    contrast=0.4,
)
"""The site's own ensemble may be slow to fit, or may not learn at all, so it is not used here."""


class SecondOpinion:
    def __init__(
        self, examples: Sequence[Labelled], registry: Registry, progress: Progress, call: Call
    ) -> None:
        extractors = registry.extractors(EnsembleConfig(members={"judge": _JUDGE}))
        self._dataset = Dataset.of(examples, extractors, progress, call).common(_JUDGE.min_documents)
        self._registry, self._progress = registry, progress

    def spamminess(self, groups: Mapping[int, str], witnesses: Sequence[int]) -> Floats:
        """Place each row of `groups` on a scale from typical ham, at 0, to typical spam, at 1.

        The model that places a row has learned the rows in `witnesses`, but none of the row's own group.
        The result is NaN for all other rows, and where there was too little to learn from.
        """
        places = np.full(len(self._dataset), np.nan)
        by_size = sorted(Counter(groups.values()).items(), key=lambda each: (-each[1], each[0]))
        fold_of = {group: number % _FOLDS for number, (group, _) in enumerate(by_size)}
        for fold in range(min(_FOLDS, len(fold_of))):
            self._progress("Weighing users' labels", fold, _FOLDS)
            own = [row for row, group in groups.items() if fold_of[group] == fold]
            others = [row for row in witnesses if row not in groups or fold_of[groups[row]] != fold]
            places[own] = self._place(np.array(own), np.array(others, int))
        return places

    def _place(self, rows: Indexes, known: Indexes) -> Floats | float:
        dataset = self._dataset
        classes = [known[dataset.labels[known] == label] for label in (0, 1)]
        if min(map(len, classes)) < MIN_EXAMPLES:
            return np.nan
        yardsticks = [each[: np.clip(len(each) // 8, 3, _YARDSTICKS)] for each in classes]
        learned = np.setdiff1d(known, np.concatenate(yardsticks))
        judge = fit_member(dataset.subset(learned), _JUDGE, self._registry)
        ham, spam = (float(np.median(outputs(judge, dataset.subset(each)))) for each in yardsticks)
        return (outputs(judge, dataset.subset(rows)) - ham) / (spam - ham) if spam > ham else np.nan
