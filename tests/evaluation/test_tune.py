import math
import random
from pathlib import Path

import click
import numpy as np
import pytest
from msgspec import structs

from mailfilter.api.errors import MailfilterError
from mailfilter.config import load_config
from mailfilter.evaluation.search import annealing, candidates, ensembles
from mailfilter.evaluation.search.lab import Tried, Votes
from mailfilter.evaluation.search.tuning import clearly_better
from tests.support.daemon import Daemon
from tests.support.mail import compose, spam

BLIND = '[ensemble.members.one]\nclassifier = "svm"\nextractors = ["words"]\nmin_documents = 1000\n'


def test_the_ensemble_search_ends_in_a_config_that_serve_takes(run, tmp_path, monkeypatch):
    assert len(candidates.candidates(0.1)) == 20
    monkeypatch.setattr(candidates, "SELECTORS", ("ig", "rdz"))
    Path("plugins").mkdir()
    Path("c.toml").write_text(
        BLIND + '[plugins]\nfolder = "plugins"\n[policy.recipients."a.example"]\nspam = 0.7'
    )
    Path("out").mkdir()
    searches = "--search", "ensemble", "--search", "stop-words"
    found = run("tune", "--config", "c.toml", "--later", *searches, "--output", "out/t.toml", "--json")
    picks = found["ensemble"]["picks"]
    assert len(picks) == 6
    assert picks["best vote in hindsight"]["accuracy"] >= picks["predicted best vote"]["accuracy"] > 0.9
    assert len(found["stop-words"]) == len(found["ensemble"]["error_overlap"]) == 8
    before, after = load_config(Path("c.toml"), {"state": "state"}), load_config(Path("out/t.toml"))
    assert list(after.ensemble.members) == picks["predicted best vote"]["members"]
    assert structs.replace(after, ensemble=before.ensemble) == before
    text = Path("out/t.toml").read_text() + "\n[learning]\nquiet_seconds = 0.05"
    with Daemon(tmp_path / "daemon", "--workers", "1", config=text) as daemon:
        daemon.teach(15)
        assert b"ig+" in daemon.deliver(spam(99))


class FixedLab:
    """Candidates whose first three are right only in validation, and whose last three only in the test."""

    splits = (None,)

    def __init__(self):
        self.cores = self

    def map(self, stage, function, jobs):
        return list(map(function, jobs))

    def try_out(self, stage, members, splits):
        labels = np.arange(20) % 2 == 1
        right, wrong = Votes(labels, 0.1 + 0.8 * labels), Votes(labels, 0.9 - 0.8 * labels)
        return [[Tried(right, wrong, np.arange(3))] * 3 + [Tried(wrong, right, np.arange(3))] * 3]


def test_the_prediction_never_looks_at_the_test_mail():
    six = dict(list(candidates.candidates(0.1).items())[:6])
    picks = ensembles.search(FixedLab(), six).facts["picks"]
    assert [picks[f"predicted best {kind}"]["accuracy"] for kind in ("single", "vote", "stack")] == [0, 0, 0]
    assert picks["best vote in hindsight"]["accuracy"] == 1


def test_the_grid_covers_member_keys_and_classifier_options(run):
    Path("c.toml").write_text(BLIND)
    found = run("tune", "--config", "c.toml", "--grid", "min_documents=999,2", "--grid", "C=0.5,2", "--json")
    assert len(found["grid"]["trials"]) == 5
    member = load_config(Path("tuned.toml")).ensemble.members["one"]
    assert (member.min_documents, member.classifier["C"]) in [(2, 0.5), (2, 2)]


def test_the_extractor_search_finds_the_variant_that_matters(run, folder):
    for name, year in ("a", 2001), ("b", 2002):
        folder(name, [compose("x@example.org", "Hi", f"On {day}/1/{year}", day) for day in range(1, 26)])
    Path("c.toml").write_text('[ensemble.members.one]\nclassifier = "multinomial-nb"\nextractors = ["urls"]')
    found = run("tune", "--config", "c.toml", "--search", "extractors", "--json", mail="ab")
    first = found["extractors"]["rounds"][0]
    assert first["trials"]['with dates(variant="year")']["validation"] == 1
    assert first["trials"]['with dates(variant="written")']["validation"] == 0.5
    assert len(load_config(Path("tuned.toml")).ensemble.members["one"].extractors) == 2


@pytest.mark.parametrize(("flags", "kernel"), [([], None), (["--always-take"], "rbf")])
def test_a_pick_that_is_not_clearly_better_is_taken_only_on_request(run, flags, kernel):
    Path("c.toml").write_text('[ensemble.members.one]\nclassifier = {name = "svm"}\nextractors = ["words"]')
    assert "support vectors" in run(
        "tune", "--config", "c.toml", "--search", "anneal", "--steps", "3", *flags
    )
    assert load_config(Path("tuned.toml")).ensemble.members["one"].classifier.get("kernel") == kernel


@pytest.mark.parametrize("search", [("--search", "ensemble"), ("--grid", "C=2")])
def test_traits_that_were_switched_off_stay_off(run, monkeypatch, search):
    monkeypatch.setattr(candidates, "SELECTORS", ("ig", "rdz"))
    Path("c.toml").write_text("[ensemble]\ntraits = false\n" + BLIND)
    run("tune", "--config", "c.toml", "--later", "--always-take", *search)
    assert load_config(Path("tuned.toml")).ensemble.traits is False


def test_a_large_corpus_is_sampled(run, monkeypatch):
    monkeypatch.setattr("mailfilter.cli.commands.tune.SAMPLE", 30)
    Path("c.toml").write_text(BLIND)
    found = run("tune", "--config", "c.toml", "--grid", "C=2", "--json")
    assert found["protocol"].endswith("samples of 30 messages")
    assert found["outcomes"]["as configured"]["validation"] == 15 / 30


def test_clearly_better_is_a_sign_test():
    def votes(errors):
        return Votes(np.zeros(100, bool), 1.0 * (np.arange(100) < errors))

    assert [clearly_better(votes(5), votes(errors)) for errors in (0, 5, 9, 10)] == [
        False,
        False,
        False,
        True,
    ]


def test_annealing_climbs_at_times_and_ends_near_the_lowest_energy():
    def measure(cost, gamma):
        return annealing.State(
            cost, gamma, 0.05 * abs(math.log10(cost) - 2), 0.05 * abs(math.log10(gamma) + 1)
        )

    path = annealing.anneal(measure, 200, random.Random(0))
    assert max(np.diff([state.energy for state in path])) > 0
    assert path[-1].energy < 0.02


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--search", "grid", "--member", "nobody"], "no member is named"),
        (["--grid", "weighting=heavy"], "weighting"),
        (["--grid", "cost=1"], "no option is named 'cost'"),
        (["--grid", "C"], "KEY=A,B"),
        (["--member", "one"], "replaces the members"),
        (["--output", "c.toml"], "would overwrite"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(run, arguments, complaint):
    Path("c.toml").write_text(BLIND)
    with pytest.raises((MailfilterError, click.UsageError), match=complaint):
        run("tune", "--config", "c.toml", *arguments)
