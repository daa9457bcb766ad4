import shutil
import smtplib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from mailfilter.config import load_config
from mailfilter.registry import Registry
from tests.support.daemon import Daemon, running
from tests.support.mail import SPAM, compose, examples, ham

CONFIG = """
plugins = {folder = ".", timeout = 0.5}
ensemble.extra_extractors = ["trouble"]
"""
PART = "extractor:trouble"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    from mailfilter.training.fit import train

    folder = tmp_path_factory.mktemp("trouble")
    shutil.copy(Path(__file__).with_name("trouble.py"), folder)
    daemon = Daemon(folder, config=CONFIG)
    config = load_config(daemon.config_file)
    with daemon.install(train(examples(40), config.ensemble, Registry.load(config.plugins)).model):
        yield daemon


def troubled(way, attempt=1):
    return f"Received: attempt {attempt}\r\n".encode() + compose("a@deals.example", way, " ".join(SPAM))


def failures(daemon):
    return daemon.events("message")[-1].get("failures", {})


@pytest.mark.parametrize("way", ["raise", "interrupt", "sys.exit", "nonsense", "loop", "sleep"])
def test_a_part_that_fails_or_overruns_costs_only_its_contribution(daemon, way):
    counted, restarts = daemon.metric("part_failures_total", part=PART), daemon.metric("restarts_total")
    assert daemon.deliver(troubled(way)).endswith(troubled(way))
    assert list(failures(daemon)) == [PART]
    assert daemon.events("message")[-1]["score"] > 0.5
    assert daemon.metric("part_failures_total", part=PART) == counted + 1
    assert daemon.metric("restarts_total") == restarts


@pytest.mark.parametrize("way", ["exit", "crash", "hang in C", "swallow the timer"])
def test_a_part_that_takes_its_worker_down_costs_one_retry(daemon, way):
    lost = len(daemon.events("worker lost", part=PART))
    with pytest.raises(smtplib.SMTPServerDisconnected):
        daemon.deliver(troubled(way))
    daemon.wait_for(lambda: len(daemon.events("worker lost", part=PART)) == lost + 1)
    assert daemon.deliver(troubled(way, attempt=2)).endswith(troubled(way, attempt=2))
    assert failures(daemon)[PART].startswith("skipped")
    daemon.deliver(ham(900))
    assert not failures(daemon)


def test_other_mail_is_served_while_a_worker_hangs(tmp_path, daemon):
    shutil.copy(Path(__file__).with_name("trouble.py"), tmp_path)
    shutil.copytree(daemon.state / "published", tmp_path / "state/published")
    with Daemon(tmp_path, config=CONFIG.replace("0.5", "600")) as patient, ThreadPoolExecutor(1) as pool:
        workers = [psutil.Process(pid) for pid in patient.health()["workers"]]
        hung = pool.submit(patient.deliver, troubled("hang in C"))
        stuck = patient.wait_for(lambda: [each for each in workers if each.cpu_times().user > 0.5])[0]
        for number in range(10):
            patient.deliver(ham(number))
        assert running(stuck) and not hung.done()
        stuck.kill()


def test_a_reload_runs_the_edited_plugin_and_forgives_it(tmp_path, daemon):
    source = Path(__file__).with_name("trouble.py").read_text()
    (tmp_path / "trouble.py").write_text(source)
    shutil.copytree(daemon.state / "published", tmp_path / "state/published")
    with Daemon(tmp_path, config=CONFIG) as mended:
        with pytest.raises(smtplib.SMTPServerDisconnected):
            mended.deliver(troubled("exit"))
        mended.wait_for(lambda: mended.metric("restarts_total") == 1)
        (tmp_path / "trouble.py").write_text(source + "WAYS.clear()\n")
        mended.reload()
        mended.wait_for(lambda: len(mended.family()) == 4, "the old workers to leave")
        mended.deliver(troubled("exit"))
        assert mended.events("message")[-1]["reason"] == "vote"
        assert not failures(mended)
