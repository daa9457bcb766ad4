import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from mailfilter.evaluation.figures import measure, overlap, ranking


def test_figures_agree_with_scikit_learn_and_lie_inside_their_intervals():
    random = np.random.default_rng(0)
    labels = random.random(300) < 0.3
    scores = np.round(random.random(300) * 0.7 + labels * 0.3, 1)
    calls = scores > 0.5
    estimates = measure(labels, calls, scores).estimates
    expected = {
        "accuracy": metrics.accuracy_score(labels, calls),
        "error": metrics.zero_one_loss(labels, calls),
        "precision": metrics.precision_score(labels, calls),
        "recall": metrics.recall_score(labels, calls),
        "f1": metrics.f1_score(labels, calls),
        "matthews": metrics.matthews_corrcoef(labels, calls),
        "auc_error": 1 - metrics.roc_auc_score(labels, scores),
    }
    assert {name: estimates[name].value for name in expected} == pytest.approx(expected)
    assert all(estimates[name].low < value < estimates[name].high for name, value in expected.items())
    interval = binomtest(int(np.sum(calls == labels)), 300).proportion_ci(method="wilson")
    assert (estimates["accuracy"].low, estimates["accuracy"].high) == pytest.approx(interval)


def test_spam_missed_at_a_false_positive_rate():
    scores = np.concatenate([np.arange(1000.0), [5, 989, 989.5, 998, 998.5]])
    figures = ranking(np.arange(1005) >= 1000, scores)
    assert (figures["missed_at_1%_fp"], figures["missed_at_0.1%_fp"]) == (2 / 5, 4 / 5)


def test_a_perfect_small_sample_leaves_room_for_doubt():
    labels = np.arange(20) < 10
    estimates = measure(labels, labels, labels * 1.0).estimates
    assert estimates["error"].high > 0.1
    assert estimates["missed_at_1%_fp"].high > 0.2


def test_undefined_figures_are_left_out():
    nothing = np.zeros(5, bool)
    assert not {"precision", "recall", "auc_error"} & measure(nothing, nothing, np.ones(5)).estimates.keys()


def test_overlap_is_both_over_either():
    assert overlap(np.array([[1, 1, 0], [0, 1, 1], [0, 0, 0]], bool))[0] == [1, 1 / 3, 0]


def test_ham_alone_gives_no_figure_that_needs_spam():
    nothing = np.zeros(5, bool)
    assert set(measure(nothing, nothing, np.zeros(5)).estimates) == {
        "accuracy",
        "error",
        "false_positive_rate",
    }
