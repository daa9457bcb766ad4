import itertools
import math

import numpy as np
import pytest

from mailfilter import testing
from mailfilter.registry import label, split
from tests.support.parts import CLASSIFIERS, EXTRACTORS, NAMES, with_files

PARTS = [
    *(("extractor", part) for part in EXTRACTORS),
    *(("classifier", part) for part in CLASSIFIERS),
    *((role, name) for role in ("selector", "combiner") for name in NAMES[role]),
]


@pytest.mark.parametrize(("role", "part"), PARTS, ids=label)
def test_every_built_in_keeps_the_contract(registry, tmp_path, role, part):
    name, options = split(with_files(part, tmp_path) if role == "classifier" else part)
    getattr(testing, f"check_{role}")(registry.factory(role, name), **options)


class Stubborn:
    def fit(self, matrix, labels):
        return self

    def predict(self, matrix):
        return np.ones(matrix.shape[0])


class Overconfident:
    def judge(self, message, features):
        return 7


COUNTER = itertools.count()


@pytest.mark.parametrize(
    ("check", "part", "complaint"),
    [
        (testing.check_extractor, lambda message: [message.subject[0]], "fails on empty mail"),
        (testing.check_check, lambda message, envelope: [envelope.recipients[0]], "an empty envelope"),
        (testing.check_check, lambda message, envelope: "listed", "not one string"),
        (testing.check_extractor, lambda message: "token", "not one string"),
        (testing.check_extractor, lambda message: [str(next(COUNTER))], "vary between calls"),
        (testing.check_extractor, lambda message: np.ones(1, np.uint32), "no `names`"),
        (testing.check_selector, lambda counts: counts.tp[1:], "one score per feature"),
        (testing.check_selector, lambda counts: np.where(counts.fp, 1, math.nan), "NaN"),
        (testing.check_selector, lambda counts: np.add(counts.tp, 1, out=counts.tp), "changes the counts"),
        (testing.check_selector, lambda counts: np.arange(len(counts.tp)), "order"),
        (testing.check_classifier, Stubborn(), "does not learn"),
        (testing.check_classifier, Overconfident(), "expected a probability"),
        (testing.check_combiner, max, "fails on the votes"),
        (testing.check_combiner, lambda votes: 0.0, "unanimous"),
    ],
)
def test_a_broken_part_is_told_what_is_wrong(check, part, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check(lambda: part)
