import json
import os
import subprocess
import sys

import pytest

from mailfilter import Message
from tests.support.daemon import Daemon
from tests.support.mail import compose, ham, spam


@pytest.fixture
def site(tmp_path, model):
    return Daemon(tmp_path).install(model)


def test_classify_gives_a_line_per_message_in_full_precision(site, model, tmp_path):
    folder = tmp_path / "mail"
    folder.mkdir()
    names = ["a.eml", os.fsdecode(b"b \xff\n.EML")]
    for name, raw in zip(names, (ham(999), spam(999)), strict=True):
        (folder / name).write_bytes(raw)
    lines = list(map(json.loads, site.run("classify", "--json", folder).stdout.splitlines()))
    result = model.score(Message(spam(999)))
    assert lines[0]["verdict"] == "ham"
    assert lines[1] == {
        "path": str(folder / names[1]),
        "verdict": "spam",
        "score": result.score,
        "votes": result.votes,
        "action": "tag",
        "reason": "vote",
    }
    assert len(site.run("classify", folder).stdout.splitlines()) == 2


def test_with_no_model_mail_is_unscanned(tmp_path):
    done = Daemon(tmp_path).run("classify", "--json", "-", stdin=spam(1))
    assert json.loads(done.stdout) == {
        "path": "-",
        "verdict": "unscanned",
        "score": None,
        "votes": {},
        "action": "deliver",
        "reason": "no-model",
    }
    assert b"no model" in done.stderr


def test_a_missing_path_is_one_line(site):
    done = site.run("classify", "nowhere")
    assert (done.returncode, done.stderr) == (1, b"mailfilter: nowhere: no such file or folder\n")


def test_explain_shows_votes_and_words_but_no_escape_codes(site):
    output = site.run("explain", "-", stdin=compose("a@example.net", "\x1b[2J", "casino jackpot")).stdout
    assert b"\x1b" not in output
    for expected in (b"letters votes 0.", b"words votes 0.", b"both votes 0.", b"spam  wordpairs:casino"):
        assert expected in output


def test_plugins_lists_every_role_with_options(site):
    listing = json.loads(site.run("plugins", "--json").stdout)
    assert list(listing) == ["checks", "extractors", "selectors", "classifiers", "combiners"]
    assert next(part for part in listing["classifiers"] if part["name"] == "svm")["options"]["C"] == 1


def test_numpy_is_not_imported_before_its_threads_are_limited():
    check = "import sys, mailfilter.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_classify_imports_nothing_heavy(site):
    command = [sys.executable, "-X", "importtime", *site.command("classify", "-")[1:]]
    done = subprocess.run(command, input=spam(1), capture_output=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert "numpy" in imported
    assert not imported & {"sklearn", "scipy", "sqlalchemy", "alembic", "rich", "asyncio"}
