"""What a quick model makes of each label, when it is trained on everybody else's."""

from collections import Counter
from collections.abc import Sequence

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

    def spamminess(self, groups: Sequence[str], witnesses: Sequence[int]) -> Floats:
        """Place the first examples on a scale from typical ham, at 0, to typical spam, at 1.

        `groups` has an entry for each of those examples, and the examples after them are trusted. The model
        that places one has learned the trusted examples and the rows in `witnesses`, but nothing of its own
        group. The result is NaN where there was too little to learn from.
        """
        sizes = Counter(groups[row] for row in witnesses)
        ranked = sorted(sizes, key=lambda group: (-sizes[group], group))
        fold_of = {group: rank % _FOLDS for rank, group in enumerate(ranked)}
        # Groups with no witness share a fold, so that one more of them moves no other group.
        folds = np.array([fold_of.get(group, len(ranked) % _FOLDS) for group in groups])
        places = np.empty(len(groups))
        trusted = range(len(groups), len(self._dataset))
        for fold in np.unique(folds).tolist():
            self._progress("Weighing users' labels", fold, _FOLDS)
            own, others = np.flatnonzero(folds == fold), [row for row in witnesses if folds[row] != fold]
            places[own] = self._place(own, np.array([*trusted, *others], int))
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
