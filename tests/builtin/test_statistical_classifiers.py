import math

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.special import expit
from scipy.stats import chi2
from sklearn.naive_bayes import BernoulliNB
from sklearn.neural_network import MLPClassifier

from mailfilter import Message
from mailfilter.api.errors import ConfigError
from mailfilter.builtin.classifiers.sampling import newest
from tests.support.mail import ham, spam


def rows(values):
    return csr_matrix(np.array(values, np.float32))


@pytest.fixture
def fit(registry):
    def fitted(name, values, labels, **options):
        return registry.build("classifier", {"name": name, **options}).fit(rows(values), np.array(labels))

    return fitted


def noise(examples=60, features=8):
    values = np.random.default_rng(1).random((examples, features)) < 0.4
    return values, (values[:, 0] | values[:, 1]).astype(int)


def test_bernoulli_with_defaults_is_add_one_smoothing(fit):
    values, labels = noise()
    ours = expit(fit("bernoulli-nb", values, labels).decision_function(rows(values)))
    assert ours == pytest.approx(BernoulliNB().fit(values, labels).predict_proba(values)[:, 1])


def test_bernoulli_uses_the_m_estimate_for_presence_and_absence(fit):
    bayes = fit("bernoulli-nb", [[1], [1], [0], [0], [0], [0]], [1, 1, 1, 0, 0, 0], m=3, p=1 / 3)
    # Spam: (2 + 1) / (3 + 3). Ham: (0 + 1) / (3 + 3).
    assert np.exp(bayes.decision_function(rows([[1], [0]]))) == pytest.approx([3 / 1, 3 / 5])


def test_gaussian_density_of_the_worked_example(fit):
    spread = math.sqrt(2975)
    gaussian = fit("gaussian-nb", [[110 - spread], [110 + spread], [1], [2]], [0, 0, 1, 1], smoothing=1e-9)
    density = np.exp(gaussian.bayes.predict_joint_log_proba([[120]]))[0, 0] / 0.5
    assert density == pytest.approx(0.0072, abs=5e-5)
    assert list(gaussian.decision_function(rows([[120], [1.5]])) > 0) == [False, True]


# Ten ham and five spam, whose rates give the tokens 0.6, 0.2 and 0.2. The fourth token is unknown.
TOKENS = [[i < 4, i < 8, i < 8, 0] for i in range(10)] + [[i < 3, i < 1, i < 1, 0] for i in range(5)]


def test_graham_product_of_the_worked_example_with_unequal_classes(fit):
    graham = fit("graham", TOKENS, [0] * 10 + [1] * 5)
    assert graham.probabilities == pytest.approx([0.6, 0.2, 0.2, 0.5])
    assert expit(graham.decision_function(rows([[1, 1, 1, 1]]))) == pytest.approx(0.0857, abs=5e-5)


def test_graham_fisher_combining(fit):
    graham = fit("graham", TOKENS, [0] * 10 + [1] * 5, combining="fisher")
    expected = chi2.sf(-2 * math.log(0.6 * 0.2 * 0.2), 6) - chi2.sf(-2 * math.log(0.4 * 0.8 * 0.8), 6)
    indicators = expit(graham.decision_function(rows([[1, 1, 1, 0], [0, 0, 0, 0]])))
    assert indicators == pytest.approx([(1 + expected) / 2, 0.5])
    assert graham.linear_form() is None


@pytest.mark.parametrize(
    ("votes", "expected"), [("plain", 1 / 3), ("inverse-square", 1 / (1 + 1 / 4 + 1 / 16))]
)
def test_knn_votes_through_a_tree_when_features_are_few(fit, votes, expected):
    knn = fit("knn", [[1], [2], [4], [9]], [1, 0, 0, 1], k=3, votes=votes)
    assert knn.decision_function(rows([[0]])) == pytest.approx(expected - 0.5)
    assert knn.index.algorithm == "kd_tree"


def test_an_empty_example_is_not_the_nearest_among_many_features(fit):
    knn = fit("knn", [[0] * 40, [1] * 40], [0, 1], k=1)
    assert knn.decision_function(rows([[1] * 4 + [0] * 36])) == 0.5


def test_knn_bounds_its_examples_and_can_take_their_root_as_k(fit):
    knn = fit("knn", *noise(), k="sqrt", max_examples=25)
    assert (knn.index.n_samples_fit_, knn.index.n_neighbors) == (25, 5)


def test_a_bounded_sample_is_the_newest_and_keeps_the_rare_class():
    labels = np.array([1, 1, 0, 0, 0, 0, 0, 0, 0, 0])
    assert list(newest(labels, 5)) == [0, 1, 7, 8, 9]
    assert list(newest(labels, 2)) == [1, 9]
    assert list(newest(labels, 99)) == list(range(10))


def test_neural_stops_early_and_keeps_an_epoch_that_is_well_trained(fit, monkeypatch):
    values, labels = noise(400)
    epochs, real = [], MLPClassifier.partial_fit

    def recorded(network, *arguments, **named):
        epochs.append(real(network, *arguments, **named).predict_proba(rows(values))[:, 1])

    monkeypatch.setattr(MLPClassifier, "partial_fit", recorded)
    ours = expit(fit("neural", values, labels, layers=[8, 4]).decision_function(rows(values)))
    assert len(epochs) < 100
    assert ours == pytest.approx(epochs[-5], abs=1e-5)
    assert np.abs(ours - labels).mean() < 0.02


def test_rote_recalls_the_latest_label_or_abstains(registry):
    rote = registry.build("classifier", "rote")
    rote.learn([(Message(raw), {}) for raw in (ham(1), spam(1), spam(2), spam(1))], np.array([0, 1, 1, 0]))
    delivered = b"Delivered-To: ann@example.com\r\n" + spam(2)
    assert [rote.judge(Message(raw), {}) for raw in (ham(1), spam(1), delivered, ham(2))] == [0, 0, 1, None]


def test_baseline_votes_for_the_most_frequent_class(registry):
    baseline = registry.build("classifier", "baseline")
    baseline.learn([], np.array([0, 0, 0, 1]))
    assert baseline.judge(Message(spam(1)), {}) == 0.25


@pytest.mark.parametrize("name", ["sklearn", "adaboost", "bagging"])
def test_an_estimator_that_needs_dense_input_works(fit, name):
    values, labels = noise()
    fitted = fit(name, values, labels, estimator="sklearn.naive_bayes.GaussianNB")
    assert np.mean(fitted.predict(rows(values)) == labels) > 0.9


def test_dense_input_that_would_fill_memory_is_refused(registry):
    classifier = registry.build(
        "classifier", {"name": "sklearn", "estimator": "sklearn.naive_bayes.GaussianNB"}
    )
    with pytest.raises(ValueError, match="lower `keep`"):
        classifier.fit(csr_matrix((20_000, 20_000)), np.arange(20_000) % 2)


def test_bagging_draws_feature_subsets(fit):
    bagging = fit("bagging", *noise(), feature_share=0.5, options={"max_depth": 2})
    assert {len(features) for features in bagging.estimators_features_} == {4}


@pytest.mark.parametrize(
    ("part", "complaint"),
    [
        ({"name": "sklearn", "estimator": "sklearn.nothing.Here"}, "no estimator named"),
        ({"name": "sklearn", "estimator": "collections.Counter"}, "not a scikit-learn classifier"),
        ({"name": "sklearn", "estimator": "sklearn.svm.SVC", "C": -1}, "'C' parameter"),
        ({"name": "adaboost", "estimator": "sklearn.neighbors.KNeighborsClassifier"}, "sample weights"),
        ({"name": "knn", "k": 0}, "option k"),
        ({"name": "bernoulli-nb", "p": 1}, "option p"),
    ],
)
def test_bad_options_fail_before_training(registry, part, complaint):
    with pytest.raises(ConfigError, match=complaint):
        registry.build("classifier", part)


@pytest.mark.parametrize("scale", [0.3, 1, 500])
@pytest.mark.parametrize("cost", [0.01, 1, 1000])
@pytest.mark.parametrize("name", ["logistic", "ridge"])
def test_gradient_descent_comes_close_to_the_batch_solver(fit, name, cost, scale):
    values, labels = noise(300)
    values = values * scale
    fits = [fit(name, values, labels, C=cost, solver=solver, intercept=False) for solver in ("sgd", "batch")]
    assert np.corrcoef([each.decision_function(rows(values)) for each in fits])[0, 1] > 0.99
