import numpy as np
import pytest
from scipy.special import expit

from mailfilter import Message, Verdict
from mailfilter.api.errors import MailfilterError, TooFewExamplesError
from mailfilter.config.ensemble import EnsembleConfig, PluginsConfig
from mailfilter.mail.similarity import fingerprint
from mailfilter.registry import Registry
from mailfilter.training import calibration, families, fit, sampling
from tests.support.mail import compose, examples, ham, spam


def test_too_few_examples_are_counted(registry):
    with pytest.raises(TooFewExamplesError, match="there are 9 and 9"):
        fit.train(examples(9), EnsembleConfig(), registry)


def test_a_barely_trained_model_never_rejects(registry, model):
    assert fit.train(examples(199), EnsembleConfig(), registry).model.reject_floor is None
    assert model.reject_floor >= max(model.threshold, 0.99)


@pytest.mark.parametrize("count", [30, 60])
def test_a_few_clear_examples_are_enough_to_tag_their_like(registry, count):
    model = fit.train(examples(count), EnsembleConfig(), registry).model
    for number in range(1000, 1030):
        assert model.score(Message(spam(number))).verdict() is Verdict.SPAM
        assert model.score(Message(ham(number))).verdict() is Verdict.HAM


def test_examples_that_say_nothing_give_a_model_that_junks_nothing(registry):
    model = fit.train([(b"", False), (b"", True)] * 10, EnsembleConfig(), registry).model
    assert model.score(Message(spam(1))).verdict() is Verdict.HAM


def test_near_duplicates_are_held_out_together():
    raws = [
        spam(family).replace(b"Subject: ", b"Subject: %d " % copy)
        for copy in range(5)
        for family in range(30)
    ]
    prints = np.array([fingerprint(Message(raw)) for raw in raws + [ham(n) for n in range(9)]])
    fold = families.folds(prints, np.array([1] * 150 + [0] * 9), 3)
    assert sum(len(set(fold[family:150:30])) > 1 for family in range(30)) <= 2
    assert np.bincount(fold).tolist() == [53, 53, 53]


def junked_and_caught(hams, spams, wrong=0.0):
    """Calibrate on margins from two bell curves, and judge fresh ones."""
    chance, shares = np.random.default_rng(0), []
    for _ in range(20):
        truth = np.array([0] * hams + [1] * spams)
        margins, labels = chance.normal(5 * truth), truth ^ (chance.random(len(truth)) < wrong)
        slope, offset = calibration.sigmoid(margins, labels)
        threshold, _ = calibration.thresholds(expit(slope * margins + offset), labels)
        shares.append(
            [
                np.mean(expit(slope * chance.normal(mean, size=20_000) + offset) >= threshold)
                for mean in (0, 5)
            ]
        )
    return np.mean(shares, axis=0)


@pytest.mark.parametrize(
    ("hams", "spams", "wrong"),
    [(2000, 1000, 0), (50, 50, 0), (1000, 50, 0), (50, 1000, 0), (2000, 1000, 0.02)],
)
def test_the_threshold_spares_good_mail_and_still_catches_spam(hams, spams, wrong):
    junked, caught = junked_and_caught(hams, spams, wrong)
    assert junked < calibration.JUNKED_HAM
    assert caught > 0.5


def test_the_threshold_tightens_when_examples_are_few():
    assert junked_and_caught(20, 20)[1] < junked_and_caught(2000, 2000)[1] - 0.05


def test_a_large_store_is_sampled_but_its_rare_lessons_are_learned(registry, monkeypatch):
    for module in (fit, sampling):
        monkeypatch.setattr(module, "SAMPLE", 100)
    monkeypatch.setattr(sampling, "HARD", 20)
    rare = [compose(f"q{n}@example.org", "zebra quagga", f"okapi zebra quagga {n}", n) for n in range(6)]
    trained = fit.train([(raw, True) for raw in rare[:5]] + examples(400), EnsembleConfig(), registry)
    assert trained.model.examples == {"ham": 400, "spam": 405}
    assert trained.scores[:5].max() < 0.5 < trained.model.score(Message(rare[5])).score
    assert ((trained.scores[5:] > 0.5) == [label for _, label in examples(400)]).all()


def with_plugin(folder, role, factory):
    source = f"from mailfilter import *\n@hookimpl\ndef mailfilter_{role}(): return {{'bad': {factory}}}"
    (folder / "bad.py").write_text(source)
    return Registry.load(PluginsConfig(folder))


def test_an_extractor_that_fails_in_training_is_named(tmp_path, caplog):
    registry = with_plugin(tmp_path, "extractors", "lambda: lambda message: 1 / 0")
    trained = fit.train(examples(10), EnsembleConfig(extra_extractors=("bad",)), registry)
    assert trained.model.validation["accuracy"] == 1
    assert "extractor bad failed on 20 of 20 examples: ZeroDivisionError" in caplog.text


def test_a_combiner_that_fails_in_training_is_named(tmp_path):
    registry = with_plugin(tmp_path, "combiners", "lambda: lambda votes: 'spam'")
    with pytest.raises(MailfilterError, match=r"combiner bad cannot be trained: .*expected a probability"):
        fit.train(examples(10), EnsembleConfig(combiner="bad"), registry)
