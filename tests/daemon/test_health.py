import json
import os
import re
import signal

from tests.support.daemon import Daemon
from tests.support.mail import ham, spam
from tests.support.site import ONE_MEMBER

PLUGINS = 'plugins.folder = "."\n'

KILLS_THE_LEARNER = """
import os, sys

def fail(event, arguments):
    if event == "import" and arguments[0] == "mailfilter.labels.reading" and os.path.exists(__file__ + ".on"):
        os._exit(3)

sys.addaudithook(fail)
"""

REPORTS_ON_SIGNALS = """
import signal
from mailfilter.processes import troubles

signal.signal(signal.SIGUSR1, lambda *_: troubles.report("dns", "no answer"))
signal.signal(signal.SIGUSR2, lambda *_: troubles.clear("dns"))
"""


def troubles(daemon):
    return daemon.health()["troubles"]


def test_a_daemon_without_a_model_is_degraded_but_takes_mail(tmp_path, model):
    with Daemon(tmp_path) as daemon:
        assert (daemon.get("/healthz")[0], daemon.health()["status"]) == (200, "degraded")
        daemon.wait_for(lambda: daemon.metric("trouble", name="model"))
        daemon.install(model)
        daemon.wait_for(lambda: daemon.health()["status"] == "ok" and not daemon.metric("trouble"))


def test_a_child_reports_a_trouble_and_clears_it(tmp_path, model):
    (tmp_path / "reports.py").write_text(REPORTS_ON_SIGNALS)
    with Daemon(tmp_path, config=PLUGINS).install(model) as daemon:
        worker = daemon.health()["workers"][0]
        os.kill(worker, signal.SIGUSR1)
        daemon.wait_for(lambda: troubles(daemon) == {"dns": "no answer"})
        daemon.wait_for(lambda: daemon.metric("trouble") == 1)
        os.kill(worker, signal.SIGUSR2)
        daemon.wait_for(lambda: daemon.health()["status"] == "ok")


def test_blocked_workers_degrade_the_daemon_and_then_take_it_down(tmp_path, model):
    with Daemon(tmp_path, config="plugins.timeout = 600").install(model) as daemon:
        workers = daemon.health()["workers"]
        for pid in workers:
            os.kill(pid, signal.SIGSTOP)
        daemon.wait_for(lambda: daemon.get("/healthz")[0] == 503)
        os.kill(workers[0], signal.SIGCONT)
        daemon.wait_for(lambda: daemon.health()["status"] == "degraded")
        assert troubles(daemon)["worker"].startswith("1 of 2")
        os.kill(workers[1], signal.SIGCONT)
        daemon.wait_for(lambda: daemon.health()["status"] == "ok")


def test_a_learner_that_keeps_dying_is_reported(tmp_path, model):
    (tmp_path / "kills.py").write_text(KILLS_THE_LEARNER)
    (tmp_path / "kills.py.on").touch()
    with Daemon(tmp_path, config=PLUGINS).install(model) as daemon:
        assert "exited with status 3" in daemon.wait_for(lambda: troubles(daemon).get("learner"))
        assert daemon.health()["status"] == "degraded"
        assert daemon.deliver(ham(1)).endswith(ham(1))
        shown = json.loads(daemon.run("status", "--json").stdout)["daemon"]
        assert shown["front_ends"]["smtp"] == 1 and "learner" in shown["health"]["troubles"]
        assert re.search(rb"fault +daemon +learner: ", daemon.run("doctor", *daemon.flags).stdout)


def test_a_stuck_trainer_is_killed_and_reported(tmp_path):
    (tmp_path / "asleep.py").write_text(
        "import time\nfrom mailfilter import hookimpl\n"
        "class Asleep:\n    def fit(self, matrix, labels): time.sleep(600)\n"
        "@hookimpl\ndef mailfilter_classifiers(): return {'asleep': Asleep}\n"
    )
    learning = "learning = {quiet_seconds = 0.1, stall_seconds = 0.2}\n"
    with Daemon(
        tmp_path, config=PLUGINS + learning + ONE_MEMBER.replace("multinomial-nb", "asleep")
    ) as daemon:
        daemon.drop("ham", map(ham, range(10)))
        daemon.drop("spam", map(spam, range(10)))
        daemon.wait_for(lambda: daemon.events("training failed: the trainer was stuck"))
        assert daemon.metric("retrainings_total", result="failed") >= 1
        daemon.wait_for(lambda: "training" in troubles(daemon))
