"""Textbook values for the selectors, `words`, `multinomial-nb` and `majority`."""

from math import nan

import numpy as np
import pytest

from mailfilter import Counts, Message
from mailfilter.config.ensemble import MemberConfig
from mailfilter.training.dataset import Dataset
from mailfilter.training.member import fit_member, matrix, probabilities, select

# Features a to e, in spam {a b c d e}, {b d} and ham {c d e}, {d e}.
COUNTS = Counts(np.array([1.0, 2, 1, 2, 1]), np.array([0.0, 0, 1, 2, 2]), 2, 2)


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("ig", [0.31, 1, 0, 0, 0.31]),
        ("chi2", [1.33, 4, 0, 0, 1.33]),
        ("df", [0.25, 0.5, 0.5, 1, 0.75]),
        ("odds-ratio", [0.69, 1.39, 0, 0, 0.69]),
        ("bns", [3.29, 6.58, 0, 0, 3.29]),
        ("rdz", [1998.52, 1999.26, 0.14, 0.07, 0.81]),
    ],
)
def test_selector_scores(registry, name, scores):
    assert registry.build("selector", name)(COUNTS) == pytest.approx(scores, abs=0.005)


def documents(registry, *examples):
    pairs = [(text.encode(), spam) for text, spam in examples]
    return Dataset.of(pairs, {"words": registry.build("extractor", "words")})


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"selector": "chi2", "keep": 1}, 1),
        ({"selector": "chi2", "keep": 0.6}, 3),
        ({"selector": "all", "keep": 1}, 5),
        ({"min_documents": 3}, 2),
        ({"max_share": 0.5}, 3),
    ],
)
def test_a_member_keeps_a_number_or_a_share_within_its_cuts(registry, options, kept):
    dataset = documents(registry, ("a b c d e", True), ("b d", True), ("c d e", False), ("d e", False))
    config = MemberConfig("svm", ("words",), **{"min_documents": 1} | options)
    assert len(select(dataset, config, registry).scale) == kept


@pytest.mark.parametrize(
    ("weighting", "normalise", "values"),
    [
        ("binary", "none", [1, 1]),
        ("count", "none", [1, 3]),
        ("log", "none", [1, 2]),
        ("tfidf", "none", [0, 3 * np.log(2)]),
        ("count", "max", [1 / 3, 1]),
        ("count", "l2", [10**-0.5, 3 * 10**-0.5]),
    ],
)
def test_weighting(registry, weighting, normalise, values):
    dataset = documents(registry, ("a a a b", True), ("b", False))
    config = MemberConfig("svm", ("words",), min_documents=1, weighting=weighting, normalise=normalise)
    assert sorted(matrix(select(dataset, config, registry), dataset).toarray()[0]) == pytest.approx(values)


def test_multinomial_bayes_with_add_one(registry):
    known = ["Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao"]
    dataset = documents(registry, *((text, True) for text in known), ("Tokyo Japan Chinese", False))
    config = MemberConfig("multinomial-nb", ("words",), min_documents=1, weighting="count", normalise="none")
    query = documents(registry, ("Chinese Chinese Chinese Tokyo Japan unheard", True))
    assert probabilities(fit_member(dataset, config, registry), query) == pytest.approx([0.690], abs=0.0005)


def test_word_grams_stay_within_a_sentence(registry):
    words = registry.build("extractor", {"name": "words", "stem": "english", "n": 3})
    features = words(Message(b"Damned headache. I should be sleeping."))
    assert features[:3] == ["damn", "headach", "damn headach"]
    assert len(features) == 12
    assert "headach i" not in features


def test_stop_words_come_from_the_list_and_a_file(registry, tmp_path):
    (tmp_path / "stop").write_bytes("\ufeffPills\r\nnow\r\n".encode())
    part = {"name": "words", "stop_words": True, "stop_words_file": str(tmp_path / "stop")}
    assert registry.build("extractor", part)(Message(b"Buy the pills now")) == ["buy"]


@pytest.mark.parametrize(
    ("votes", "score"),
    [
        ([0.9, 0.1, 0.6], 0.6),
        ([0.9, 0.8, 0.2, 0.1], 0.2),
        ([0.9, 0.6, nan], 0.6),
        ([0.9, None, None], 0.9),
        ([0.9, 0.8, 0.7, nan, None], 0.7),
    ],
)
def test_majority_is_the_median_with_failures_lowest(registry, votes, score):
    assert registry.build("combiner", "majority")(votes) == score
