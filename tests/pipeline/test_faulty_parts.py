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


@pytest.fixture(scope="module")
def patient(tmp_path_factory, daemon):
    """One worker, which lets a part take its time."""
    folder = tmp_path_factory.mktemp("patient")
    shutil.copy(TROUBLE, folder)
    shutil.copytree(daemon.state / "published", folder / "state/published")
    with Daemon(folder, "--workers", "1", config=CONFIG.replace("0.5", "600")) as patient:
        yield patient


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
    restarts = daemon.metric("restarts_total")
    assert daemon.deliver(troubled(way)).endswith(troubled(way))
    assert failures(daemon)[PART].startswith("its process was lost")
    assert daemon.events("message")[-1]["score"] > 0.5
    daemon.deliver(ham(900))
    assert not failures(daemon)
    assert daemon.metric("restarts_total") == restarts


@pytest.mark.parametrize("way", ["sleep", "hang in C"])
def test_a_slow_part_holds_up_no_other_client_of_its_worker(patient, way):
    (nursery,) = psutil.Process(patient.health()["workers"][0]).children()
    for idle in nursery.children():
        idle.kill()
    patient.wait_for(lambda: not nursery.children())
    with ThreadPoolExecutor(1) as pool, patient.connect() as client:
        slow = pool.submit(client.sendmail, "a@example.net", ["b@example.org"], troubled(way))
        (helper,) = patient.wait_for(nursery.children)
        for number in range(10):
            assert b"X-Mailfilter: ham" in patient.deliver(ham(number))
        assert running(helper) and not slow.done()
        helper.kill()
        assert slow.result() == {}


def test_a_part_has_the_threads_and_connections_of_its_factory_to_itself(patient):
    patient.deliver(troubled("own"))
    assert not failures(patient)


def test_an_error_that_is_not_valid_text_costs_only_its_part(daemon):
    daemon.deliver(troubled("garble"))
    assert failures(daemon) == {PART: "ValueError: caf?"}


def test_a_worker_that_has_lost_its_nursery_is_replaced(daemon):
    worker = psutil.Process(daemon.health()["workers"][0])
    worker.children()[0].kill()
    daemon.wait_for(lambda: not running(worker) and len(daemon.health()["workers"]) == 2)
    assert b"X-Mailfilter: ham" in daemon.deliver(ham(901))


def test_a_reload_runs_the_edited_plugin_and_leaves_no_process_behind(patient):
    patient.deliver(troubled("exit"))
    assert failures(patient)
    old, plugin = patient.family()[1:], patient.config_file.with_name("trouble.py")
    plugin.write_text(plugin.read_text() + 'del WAYS["exit"]\n')
    patient.reload()
    patient.wait_for(lambda: not any(map(running, old)), "the old processes to leave")
    patient.deliver(troubled("exit"))
    assert patient.events("message")[-1]["reason"] == "vote"
    assert not failures(patient)
