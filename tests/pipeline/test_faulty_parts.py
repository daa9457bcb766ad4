import shutil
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
TROUBLE = Path(__file__).parents[1] / "daemon/trouble.py"
PART = "extractor:trouble"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    from mailfilter.training.fit import train

    folder = tmp_path_factory.mktemp("trouble")
    shutil.copy(TROUBLE, folder)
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
def test_a_part_that_takes_its_process_down_costs_only_its_contribution(daemon, way):
    assert daemon.deliver(troubled(way)).endswith(troubled(way))
    assert failures(daemon)[PART].startswith("its process was lost")
    assert daemon.events("message")[-1]["score"] > 0.5
    daemon.deliver(ham(900))
    assert not failures(daemon)
    assert daemon.metric("restarts_total") == 0


@pytest.mark.parametrize("way", ["sleep", "hang in C"])
def test_a_slow_part_holds_up_no_other_client_of_its_worker(tmp_path, daemon, way):
    shutil.copy(TROUBLE, tmp_path)
    shutil.copytree(daemon.state / "published", tmp_path / "state/published")
    config = CONFIG.replace("0.5", "600")
    with Daemon(tmp_path, "--workers", "1", config=config) as patient, ThreadPoolExecutor(1) as pool:
        (nursery,) = psutil.Process(patient.health()["workers"][0]).children()
        slow = pool.submit(patient.connect().sendmail, "a@example.net", ["b@example.org"], troubled(way))
        (helper,) = patient.wait_for(nursery.children)
        for number in range(10):
            assert b"X-Mailfilter: ham" in patient.deliver(ham(number))
        assert running(helper) and not slow.done()
        helper.kill()
        assert slow.result() == {}


def test_a_worker_that_has_lost_its_nursery_is_replaced(daemon):
    worker = psutil.Process(daemon.health()["workers"][0])
    worker.children()[0].kill()
    daemon.wait_for(lambda: not running(worker) and len(daemon.health()["workers"]) == 2)
    assert b"X-Mailfilter: ham" in daemon.deliver(ham(901))


def test_a_reload_runs_the_edited_plugin(tmp_path, daemon):
    source = TROUBLE.read_text()
    (tmp_path / "trouble.py").write_text(source)
    shutil.copytree(daemon.state / "published", tmp_path / "state/published")
    with Daemon(tmp_path, config=CONFIG) as mended:
        mended.deliver(troubled("exit"))
        assert failures(mended)
        old = mended.health()["workers"]
        (tmp_path / "trouble.py").write_text(source + "WAYS.clear()\n")
        mended.reload()
        mended.wait_for(lambda: not any(map(psutil.pid_exists, old)), "the old workers to leave")
        mended.deliver(troubled("exit"))
        assert mended.events("message")[-1]["reason"] == "vote"
        assert not failures(mended)
