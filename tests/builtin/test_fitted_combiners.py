from math import nan

import numpy as np
import pytest

LABELS = np.array([0, 1] * 100)


def member(accuracy, seed):
    right = np.random.default_rng(seed).random(len(LABELS)) < accuracy
    return np.where(right == LABELS, 0.9, 0.1)


def fitted(registry, name, *members):
    combiner = registry.build("combiner", name)
    combiner.fit(np.column_stack(members), LABELS)
    return combiner


def test_mean_averages_log_odds(registry):
    mean = registry.build("combiner", "mean")
    assert mean([0.9, 0.5]) == pytest.approx(0.75)
    assert mean([0.9, None]) == pytest.approx(0.9)
    assert mean([0.9, nan]) == pytest.approx(0.75)
    assert mean([0.0, 1.0]) == 0.5


@pytest.mark.parametrize("name", ["weighted", "stacking"])
def test_one_accurate_member_outvotes_two_poor_ones(registry, name):
    combiner = fitted(registry, name, member(0.99, 1), member(0.6, 2), member(0.6, 3))
    assert combiner([0.9, 0.1, 0.1]) > 0.5 > combiner([0.1, 0.9, 0.9])


def test_equal_weights_give_the_majority_vote(registry):
    weighted, majority = (
        fitted(registry, "weighted", *[member(0.9, 1)] * 4),
        registry.build("combiner", "majority"),
    )
    for votes in [0.1, 0.9, 0.8, 0.3], [0.1, 0.9, 0.8, None], [nan, 0.9, 0.8, 0.7]:
        assert weighted(votes) == majority(votes)


def test_a_member_that_never_voted_in_validation_gets_an_ordinary_weight(registry):
    weighted = fitted(registry, "weighted", member(0.9, 1), np.full(len(LABELS), nan))
    assert weighted.weights[0] == weighted.weights[1]


def test_stacking_learns_to_invert_a_contrary_member(registry):
    assert fitted(registry, "stacking", member(0.02, 1), member(0.5, 2))([0.1, None]) > 0.5
