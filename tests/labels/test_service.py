"""The learner inside a real daemon."""

import json
import os
import signal

import pytest

from mailfilter.mail.message import Message
from tests.support.daemon import Daemon, running
from tests.support.mail import ham, spam
from tests.support.site import ONE_MEMBER, pitch

CONFIG = f"""
[learning]
quiet_seconds = 0.1
rescan_seconds = 3600
junk_folders = ["vmail/*/*/.Junk"]
{ONE_MEMBER}
"""
PLUGIN = """
import os
from mailfilter import hookimpl

def fragile(message):
    return os._exit(0) if "poison" in message.subject else []

@hookimpl
def mailfilter_extractors():
    return {"fragile": lambda: fragile}
"""


def status(daemon):
    return json.loads(daemon.run("status", "--json").stdout)


def count(daemon, label):
    return daemon.metric("examples", label=label)


def verdict(daemon, raw):
    return Message(daemon.deliver(raw)).header("x-mailfilter").partition(";")[0]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """Rolled back, so that it does not train and whatever changes is the work of corrections."""
    with Daemon(tmp_path_factory.mktemp("learner"), config=CONFIG) as daemon:
        daemon.teach(30)
        assert daemon.run("train").returncode == daemon.run("rollback").returncode == 0
        daemon.wait_for(lambda: daemon.metric("model_blocked", reason="rolled-back"))
        yield daemon


def test_a_dropped_miss_corrects_its_near_copies_and_status_tells_of_it(daemon):
    assert verdict(daemon, pitch("Bob")) == "ham"
    daemon.drop("spam", [pitch(), b"\x89PNG"])
    daemon.wait_for(lambda: verdict(daemon, pitch("Bob", "B2")) == "spam")
    daemon.wait_for(lambda: daemon.metric("skipped_files", reason="picture") == 1)
    assert daemon.metric("corrected_verdicts_total", label="spam") >= 1
    assert daemon.metric("model_validation_ratio", figure="accuracy") > 0.9
    assert (
        status(daemon)["daemon"]["verdicts"]["spam"] == daemon.metric("messages_total", verdict="spam") >= 1
    )
    assert b"Daemon       running for" in daemon.run("status").stdout


def test_a_new_users_junk_folder_is_found_and_corrects_for_that_user(daemon):
    before = daemon.metric("corrections", state="active")
    junk = daemon.state.parent / "vmail/example.com/new/.Junk/cur"
    junk.mkdir(parents=True)
    # With the Message-ID of a pitch that was called spam, it would pass for mail that our verdict filed.
    missed = pitch(topic=1, sender="other@letters.example")
    (junk / "1:2,S").write_bytes(missed)
    daemon.wait_for(lambda: daemon.metric("corrections", state="active") == before + 1)
    assert verdict(daemon, missed) == "ham"
    assert b"user:new@example.com" in daemon.run("examples", "sources").stdout


def test_a_file_is_learned_when_its_writer_has_finished(daemon):
    before = count(daemon, "spam"), count(daemon, "ham")
    with open(daemon.state / "spam/slow", "wb", buffering=0) as file:
        file.write(spam(700)[:-60])
        daemon.drop("spam", [spam(701)])
        daemon.wait_for(lambda: count(daemon, "spam") > before[0])
        assert count(daemon, "spam") == before[0] + 1
        file.write(spam(700)[-60:])
    daemon.wait_for(lambda: count(daemon, "spam") == before[0] + 2)
    (daemon.state / "spam/slow").rename(daemon.state / "ham/slow")
    daemon.wait_for(lambda: (count(daemon, "spam"), count(daemon, "ham")) == (before[0] + 1, before[1] + 1))


def test_a_watched_folder_that_is_replaced_is_watched_again(daemon):
    (daemon.state / "ham").rename(daemon.state / "old")
    for number in (800, 801):
        before = count(daemon, "ham")
        daemon.drop("ham", [ham(number)])
        daemon.wait_for(lambda before=before: count(daemon, "ham") == before + 1)


def test_learn_hands_one_message_to_the_daemon(daemon):
    before = status(daemon)["examples"]["spam"]
    assert daemon.run("learn", "--spam", "-", stdin=spam(900)).returncode == 0
    daemon.wait_for(lambda: count(daemon, "spam") == before + 1)


def test_no_trainer_outlives_its_learner_and_the_next_one_finishes_the_work(tmp_path):
    with Daemon(tmp_path, config=CONFIG) as daemon:
        daemon.drop("ham", map(ham, range(20)))
        daemon.drop("spam", map(spam, range(20)))
        trainer = daemon.trainer()
        trainer.suspend()
        os.kill(daemon.health()["learner"], signal.SIGKILL)
        daemon.wait_for(lambda: not running(trainer))
        daemon.wait_for(lambda: daemon.health()["model"])


def test_an_example_that_kills_a_plugin_is_left_out_and_changed_members_rebuild(tmp_path):
    (tmp_path / "fragile.py").write_text(PLUGIN)
    poison = spam(99).replace(b"Subject: ", b"Subject: poison ")
    with Daemon(tmp_path, config=CONFIG) as daemon:
        daemon.drop("spam", [poison])
        daemon.teach(20)
        first = daemon.health()["model"]
        daemon.config_file.write_text(
            CONFIG.replace('"words"', '"words", "fragile"') + '[plugins]\nfolder = "."'
        )
        daemon.reload()
        daemon.wait_for(lambda: daemon.health()["model"] != first)
        assert daemon.metric("retrainings_total", result="failed") == 1
        assert status(daemon)["facts"]["examples"] == {"ham": 20, "spam": 20}
