"""A message that fails, hangs or kills whatever reads it costs only itself, in commands and in the daemon."""

import json
import signal
import smtplib
import subprocess
from pathlib import Path

import psutil
import pytest

from mailfilter.config import load_config
from mailfilter.labels import label_queue
from mailfilter.mail import content
from tests.support.daemon import Daemon, running
from tests.support.hops import wait_for
from tests.support.mail import SPAM, compose, ham, spam
from tests.support.site import ONE_MEMBER, Site

CONFIG = f"""
plugins = {{folder = "plugins", timeout = 0.5}}
learning = {{quiet_seconds = 0.1, junk_folders = ["vmail/*/.Junk"]}}
{ONE_MEMBER.replace('"words"', '"words", "faulty"')}
[ensemble.extra_members.judge]
classifier = "faulty"
"""


def poisoned(how):
    return compose("a@deals.example", how, " ".join(SPAM))


@pytest.fixture
def site(tmp_path):
    """A daemon that is not started. Its commands run in processes of their own, as only those are watched."""
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/faulty.py").symlink_to(Path(__file__).with_name("faulty.py"))
    return Daemon(tmp_path, "--workers", "1", config=CONFIG)


def write(folder, messages):
    folder.mkdir(parents=True)
    for number, raw in enumerate(messages):
        (folder / f"{number:03}.eml").write_bytes(raw)
    return folder


def submit(site, raw):
    label_queue.submit(load_config(site.config_file, {"state": site.state}), raw, "spam", "user:ann")


def rows(site, *arguments):
    ran = site.run(*arguments, "--json")
    assert ran.returncode == 0, ran.stderr
    return [json.loads(line) for line in ran.stdout.splitlines()], ran.stderr.decode()


def test_learn_and_classify_pass_over_the_files_that_cannot_be_parsed(site, tmp_path):
    bad = [poisoned(f"parse: {way}") for way in ("raise", "loop", "crash")]
    folder = write(tmp_path / "given", [*map(spam, range(90)), *bad, *map(spam, range(90, 100))])
    (counts,), warnings = rows(site, "learn", "--spam", folder)
    assert (counts["spam"], counts["skipped"]) == (100, 3)
    assert "090.eml: unparsable" in warnings and "killed by signal 11" in warnings
    (site.state / "killers").unlink(missing_ok=True)
    verdicts, warnings = rows(site, "classify", folder)
    assert [row["path"] for row in verdicts] == sorted(map(str, folder.iterdir()))
    assert "starting again" in warnings


def test_commands_go_on_with_killers_in_the_queue_and_the_store(site, tmp_path):
    stored = [poisoned(how) for how in ("parse: exit", "judge: crash", "judge: raise")]
    before_the_fault = Site(tmp_path)
    before_the_fault.drop("spam", *stored)
    before_the_fault.teach(20)
    submit(site, poisoned("parse: hang in C"))
    submit(site, spam(50))
    (status,), warnings = rows(site, "status")
    assert (status["spooled"], status["examples"]["spam"]) == (0, 25)
    assert "from user:ann cannot be parsed" in warnings

    (trained,), warnings = rows(site, "train", "--force")
    assert trained["facts"]["examples"] == {"ham": 20, "spam": 22}
    assert warnings.count("is left out of training") >= 3
    (site.state / "killers").write_bytes(b"")
    submit(site, poisoned("parse: crash"))
    assert site.run("rollback").returncode == site.run("backup", tmp_path / "backup.gz").returncode == 0
    listed, _ = rows(site, "examples", "list", "--limit=0")
    unparsable = [row["id"] for row in listed if "cannot be parsed" in row["subject"]]
    assert (len(listed), len(unparsable)) == (46, 3)
    assert site.run("examples", "forget", *unparsable).stdout == b"Forgot 3.\n"


def test_a_pipe_is_asked_for_again_and_then_taken(site):
    site.state.mkdir()
    mbox = b"".join(
        b"From a Thu Jan  1 00:00:00 2026\n%s\n" % raw for raw in (poisoned("parse: exit"), spam(1))
    )
    first, second = (site.run("learn", "--spam", "-", stdin=mbox) for _ in range(2))
    assert first.returncode == 1 and b"give the input again" in first.stderr
    assert second.stdout.startswith(b"1 spam, 1 skipped")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_a_command_that_is_in_a_part(site, tmp_path, number):
    site.config_file.write_text(CONFIG.replace("0.5", "600"))
    folder = write(tmp_path / "given", [poisoned("parse: loop"), spam(1)])
    # A shell starts its background jobs, which this run may be, with SIGINT ignored.
    line = ["env", "--default-signal=INT", *site.command("learn", "--spam", folder)]
    with psutil.Popen(line, stderr=subprocess.DEVNULL) as command:
        (child,) = wait_for(lambda: (site.state / "published/installed.json").exists() and command.children())
        began = child.cpu_times().user
        wait_for(lambda: child.cpu_times().user > began + 0.3)
        command.send_signal(number)
        assert command.wait(60) != 0
    wait_for(lambda: not running(child))


def test_the_daemon_learns_and_filters_around_killers(site, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "read", content.read)  # to be put back once the plugin has replaced it here
    site.drop("ham", map(ham, range(20)))
    site.drop("spam", map(spam, range(20)))
    site.ask("train")
    with site:
        model, killer = site.health()["model"], poisoned("parse: crash")
        with pytest.raises(smtplib.SMTPServerDisconnected):
            site.deliver(killer)
        site.wait_for(lambda: site.events("worker lost", part="parse"))
        assert b"X-Mailfilter: unscanned" in site.deliver(killer)

        junk = [
            killer,
            poisoned("parse: raise"),
            poisoned("parse: exit"),
            poisoned("extract: exit"),
            poisoned("train: exit"),
            spam(70),
        ]
        write(tmp_path / "vmail/ann/.Junk/cur", junk)
        site.wait_for(lambda: site.health()["model"] != model and not site.metric("examples_untrained"))
        site.wait_for(lambda: site.metric("examples", label="spam") == 23)
        assert site.metric("skipped_files", reason="unparsable") == 3
        # The worker's killer was known already, and a message that merely raises costs no process.
        assert sorted(each["part"] for each in site.events("learner lost")) == ["extractor:faulty", "parse"]
        assert site.metric("retrainings_total", result="failed") == 1
        assert b"X-Mailfilter: ham" in site.deliver(ham(900))


@pytest.mark.parametrize("command", ["evaluate", "tune"])
def test_evaluate_and_tune_go_on_and_leave_no_killers_in_the_state(site, tmp_path, command):
    bad = [poisoned(how) for how in ("parse: crash", "extract: exit", "judge: crash")]
    bad += [poisoned("extract: hang in C")] if command == "evaluate" else []
    mail = ["--ham", write(tmp_path / "ham", map(ham, range(30))), "--folds", "2", "--jobs", "1"]
    mail += ["--spam", write(tmp_path / "spam", [*bad, *map(spam, range(30))])]
    search = ["--member", "only", "--grid", "keep=50,100", "--output", tmp_path / "tuned.toml"]
    site.state.mkdir()
    (report,), warnings = rows(site, command, *mail, *(search if command == "tune" else []))
    assert report["protocol"] == "2-fold cross-validation"
    assert "000.eml: unparsable" in warnings and "extractor:faulty took the process down" in warnings
    assert not list(site.state.iterdir())
