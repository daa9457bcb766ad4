"""Each caution has a case in which it alone sets the threshold. The classes overlap, as real mail's do."""

import numpy as np
import pytest
from scipy.special import expit, logit, ndtri

from mailfilter.training.calibration import sigmoid, thresholds


def bell(count, middle, spread):
    return middle + spread * ndtri((np.arange(count) + 0.5) / count)


def labelled(ham, spam):
    return np.append(ham, spam), np.repeat([0, 1], [len(ham), len(spam)])


def cut(ham, spam):
    """The spam threshold, in log-odds, for these held-out log-odds."""
    odds, labels = labelled(ham, spam)
    return logit(thresholds(expit(odds), labels)[0])


def test_few_examples_raise_the_threshold():
    def with_each(count):
        return cut(bell(count, -6, 3), np.full(count, 15))

    assert with_each(12) > with_each(3000) + 1.2


def test_a_great_surplus_of_ham_raises_the_threshold():
    def with_ham(count):
        return cut(bell(count, -6, 3), np.full(200, 15))

    assert with_ham(8000) > with_ham(1000) + 1.2


def test_doubtful_spam_raises_the_threshold_before_any_ham_is_seen_there():
    ham = bell(500, -6, 2)
    assert cut(ham, bell(500, 4, 3)) > cut(ham, bell(500, 14, 1)) + 2


def test_ham_that_is_seen_to_score_high_raises_the_threshold():
    ham, spam = bell(2000, -9, 1), bell(2000, 14, 1)
    assert cut(ham, spam) < 2
    assert cut(np.append(ham, np.full(20, 6)), spam) > 5.9


def test_widely_spread_ham_raises_the_threshold_beyond_any_that_was_seen():
    ham = np.minimum(bell(500, -4, 3), 0)
    assert cut(ham, bell(500, 14, 1)) > 4


def test_spam_that_was_labelled_ham_does_not_raise_the_threshold():
    assert cut(np.append(bell(2000, -9, 1), bell(40, 12, 2)), bell(2000, 12, 2)) < 2


def test_a_wide_gap_is_enough_although_few_examples_never_give_high_odds():
    assert cut(bell(30, -3.5, 0.2), bell(30, 3.5, 0.2)) < 2.5


@pytest.mark.parametrize(("hams", "spams", "lean"), [(400, 400, 0), (1600, 400, -np.log(4)), (400, 1600, 0)])
def test_a_surplus_of_ham_counts_for_a_message_but_one_of_spam_never_against_it(hams, spams, lean):
    _, offset = sigmoid(*labelled(bell(hams, -1, 0.7), bell(spams, 1, 0.7)))
    assert offset == pytest.approx(lean, abs=0.15)


def test_wrong_labels_do_not_flatten_the_sigmoid():
    ham, spam = bell(1000, -1, 0.5), bell(1000, 1, 0.5)
    clean, _ = sigmoid(*labelled(ham, spam))
    noisy, _ = sigmoid(*labelled(np.append(ham, bell(30, 1, 0.5)), np.append(spam, bell(30, -1, 0.5))))
    assert noisy > 0.85 * clean


def test_much_ham_does_not_make_the_sigmoid_surer_than_its_few_spam_allow():
    def slope(hams):
        return sigmoid(*labelled(bell(hams, -1, 0.2), bell(17, 1, 0.2)))[0]

    assert slope(600) < 1.5 * slope(17)
