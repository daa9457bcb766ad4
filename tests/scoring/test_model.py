import time
from dataclasses import replace
from math import nan

import numpy as np
import pytest

from mailfilter import Message, Verdict
from mailfilter.config.ensemble import EnsembleConfig, MemberConfig
from mailfilter.scoring.calls import Deadline
from mailfilter.scoring.explaining import explain
from mailfilter.scoring.tables import build_tables
from mailfilter.scoring.vocabulary import Vocabulary
from mailfilter.training.dataset import Dataset
from mailfilter.training.member import fit_member, matrix
from tests.support.mail import compose, examples, ham, spam


def test_default_members_differ_in_every_role():
    members = EnsembleConfig().members.values()
    for role in (lambda m: str(m.extractors), lambda m: m.selector, lambda m: m.classifier["name"]):
        assert len(set(map(role, members))) == len(members) >= 3


def test_unseen_mail_gets_its_verdict(model):
    for number in range(1000, 1020):
        assert model.score(Message(spam(number))).verdict() is Verdict.SPAM
        assert model.score(Message(ham(number))).verdict() is Verdict.HAM


@pytest.mark.parametrize("raw", [b"", b"Subject:\r\n\r\n", "Subject: 你好\n\n完全陌生的内容".encode()])
def test_mail_like_nothing_learned_is_not_junked(model, raw):
    assert model.score(Message(raw)).verdict() in (Verdict.HAM, Verdict.UNSURE)


@pytest.mark.parametrize("size", [1, 2, 3, 1000, 70_000])
def test_a_vocabulary_finds_every_id(size):
    ids = np.arange(size, dtype=np.uint32) << np.uint32(8)
    assert Vocabulary.of(ids).positions(ids).tolist() == list(range(size))


@pytest.mark.parametrize("seed", range(20))
def test_a_vocabulary_places_ids_that_multiplying_does_not_move(seed):
    others = np.random.default_rng(seed).integers(1 << 32, size=100)
    ids = np.unique(np.append(others, np.arange(256) << 24).astype(np.uint32))
    assert Vocabulary.of(ids).positions(ids).tolist() == list(range(len(ids)))


@pytest.mark.parametrize("normalise", ["l2", "max", "none"])
@pytest.mark.parametrize("weighting", ["binary", "tfidf", "log-tfidf"])
@pytest.mark.parametrize("classifier", ["svm", "logistic", "ridge", "multinomial-nb"])
def test_both_paths_give_the_estimators_own_output(registry, model, classifier, weighting, normalise):
    parts = ("chargrams", "words", "sentences")
    config = MemberConfig(classifier, parts, "chi2", 300, weighting=weighting, normalise=normalise)
    extractors = registry.extractors(EnsembleConfig({"m": config}))
    known = Dataset.of(examples(15), extractors)
    member = replace(fit_member(known, config, registry), slope=0.01)
    estimator = registry.build("classifier", classifier).fit(matrix(member.columns, known), known.labels)
    raws = [spam(99), ham(99), b"", compose("a@b", "", "a " * 5000)]
    rows = matrix(member.columns, Dataset.of([(raw, True) for raw in raws], extractors))
    if classifier == "multinomial-nb":
        margins = np.diff(estimator.estimator_.predict_joint_log_proba(rows)).ravel()
    else:
        margins = estimator.estimator_.decision_function(rows)
    alone = replace(model, extractors=extractors, members={"m": member}, tables=build_tables({"m": member}))
    for raw, margin in zip(raws, margins, strict=True):
        expected = pytest.approx(member.probability(margin), abs=1e-4)
        assert alone.score(Message(raw)).votes["m"] == expected
        assert member.vote(alone.extract(Message(raw), Deadline(10), {})) == expected


def stubborn(message):
    while True:
        try:
            time.sleep(1)
        except Exception:
            continue


@pytest.mark.parametrize(
    "extractor",
    [
        lambda message: 1 / 0,
        lambda message: exit(1),
        lambda message: None,
        lambda message: "one string",
        lambda message: [1, 2],
        lambda message: {"size": nan},
        lambda message: np.array([0.5]),
        stubborn,
    ],
)
@pytest.mark.timeout(method="thread")
def test_a_failed_extractor_adds_nothing_and_forbids_rejection(model, extractor):
    broken = replace(model, extractors=model.extractors | {"headergrams": extractor})
    result = broken.score(Message(spam(999)), Deadline(0.2))
    assert list(result.failures) == ["extractor:headergrams"]
    assert result.score > 0.5
    assert not result.may_reject(0.01)
    assert model.score(Message(spam(999))).may_reject(0.01) == (
        model.score(Message(spam(999))).score >= model.reject_floor
    )


def test_with_no_majority_left_the_message_is_unscanned(model):
    broken = dict.fromkeys(model.members["words"].extractors)
    one_failed = replace(model, extractors=model.extractors | broken).score(Message(spam(999)))
    assert one_failed.failed_members == ("words",)
    assert one_failed.score == min(one_failed.votes["letters"], one_failed.votes["both"])
    result = replace(model, extractors=dict.fromkeys(model.extractors)).score(Message(spam(999)))
    assert (result.verdict(), result.reason) == (Verdict.UNSCANNED, "no-majority")


@pytest.mark.parametrize("score", [2, nan, "spam", None])
def test_a_combiners_nonsense_is_no_score(model, score):
    result = replace(model, combiner=lambda votes: score).score(Message(spam(999)))
    assert (result.verdict(), list(result.failures)) == (Verdict.UNSCANNED, ["combiner:majority"])


def test_an_explanation_adds_up_to_the_vote_in_readable_words(model):
    message = Message(compose("x@example.net", "jackpot", "casino jackpot"))
    votes = model.score(message).votes
    for name, explanation in explain(model, message).items():
        member, effects = model.members[name], dict(explanation.features)
        assert member.probability(sum(effects.values()) / member.slope) == pytest.approx(
            votes[name], abs=1e-4
        )
        assert effects.get("chargrams:jackpot", 0) + effects.get("wordpairs:jackpot", 0) > 0
