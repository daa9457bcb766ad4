"""The learner's parts, stepped by hand while things go wrong."""

import resource
import signal
import subprocess
import sys
from contextlib import closing

import pytest
from watchdog.events import EventsLostEvent

from mailfilter.api.progress import silent
from mailfilter.cli.storing import open_node
from mailfilter.labels import label_queue
from mailfilter.labels.reading import FolderReader
from mailfilter.labels.watcher import Watcher
from tests.support.hops import wait_for
from tests.support.mail import ham, spam


def train_command(site):
    return [sys.executable, "-m", "mailfilter", "train", "--config", site.folder / "site.toml"]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("fault", ["death", "overflow"])
def test_files_are_found_although_the_watcher_fails(site, monkeypatch, fault):
    take_note = Watcher.on_any_event

    def fail(watcher, event):
        if fault == "death":
            raise RuntimeError("this ends watchdog's thread")
        take_note(watcher, EventsLostEvent(event.src_path))

    monkeypatch.setattr(Watcher, "on_any_event", fail)
    site.configure("[learning]\nrescan_seconds = 3600")
    with closing(FolderReader(open_node(site.config), silent)) as rounds:
        rounds.step()
        site.drop("spam", spam(1))
        wait_for(lambda: rounds.step() and site.label(spam(1)))
    assert site.label(spam(1)) == "spam"


def test_a_damaged_submission_does_not_block_the_others(site):
    label_queue.submit(site.config, spam(1), "spam", "spamd").write_bytes(b"\xc1")
    label_queue.submit(site.config, spam(2), "spam", "spamd")
    status = site.status()
    assert (status["examples"]["spam"], status["queued_labels"], status["spooled"]) == (1, 0, 0)


def test_a_full_disk_gives_one_line_and_leaves_the_store_and_model_working(site):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    site.teach(20)
    site.drop("spam", *map(spam, range(20, 400)))
    failed = subprocess.run(train_command(site), preexec_fn=limit_files, capture_output=True, text=True)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1), failed.stderr
    assert site.verdict(ham(999)) == "ham"
    assert site.rows("train")[0]["examples"] == {"ham": 20, "spam": 400}


def test_kill_9_in_the_middle_of_reading_loses_and_repeats_nothing(site):
    site.teach(20)
    site.drop("spam", *map(spam, range(20, 1500)))
    with subprocess.Popen(train_command(site)) as process:
        wait_for(lambda: site.status()["examples"]["spam"] > 20)
        process.kill()
    assert site.verdict(ham(999)) == "ham"
    assert site.rows("train")[0]["examples"] == {"ham": 20, "spam": 1500}
