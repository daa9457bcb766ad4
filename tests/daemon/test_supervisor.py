import os
import signal
import smtplib
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from mailfilter.config.serving import Address
from tests.support.daemon import Daemon, running
from tests.support.mail import ham, spam

PLUGINS = 'plugins.folder = "."\ndaemon.stuck_seconds = 3\n'


def begin(daemon):
    """A transaction that stops in the middle of its content."""
    client = daemon.connect()
    client.ehlo()
    client.mail("a@example.net")
    client.rcpt("b@example.org")
    assert client.docmd("DATA")[0] == 354
    client.send(ham(1))
    return client


def finish(client):
    with client.sock:
        return client.docmd(".")[0]


def refuses(address):
    with socket.socket() as probe:
        return probe.connect_ex((address.host, address.port)) != 0


def greeting(path):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(path))
        return client.recv(3)


def test_a_reload_applies_the_config_and_lets_an_open_transaction_finish(tmp_path, model):
    with Daemon(tmp_path).install(model) as daemon:
        old = [psutil.Process(pid) for pid in daemon.health()["workers"]]
        client = begin(daemon)
        daemon.config_file.write_text("policy.shadow = true")
        assert daemon.reload()["event"] == "reloaded"
        daemon.wait_for(lambda: sum(map(running, old)) == 1, "the idle worker to leave")
        assert finish(client) == 250
        daemon.wait_for(lambda: not any(map(running, old)))
        assert b"X-Mailfilter" not in daemon.deliver(spam(900))
        assert daemon.metric("messages_total") == 2
        assert daemon.metric("restarts_total") == 0


def test_no_client_notices_a_run_of_reloads(tmp_path):
    with Daemon(tmp_path) as daemon, ThreadPoolExecutor(1) as pool:
        reloads = pool.submit(lambda: [daemon.reload()["event"] for _ in range(4)])
        sent = 0
        while not reloads.done():
            with daemon.connect() as client:
                client.sendmail("a@example.net", ["b@example.org"], ham(sent))
            sent += 1
        assert reloads.result() == ["reloaded"] * 4
        assert len(os.listdir(daemon.maildir / "new")) == sent > 0


def test_a_bad_reload_is_refused_by_name_and_the_old_config_stays(tmp_path):
    with Daemon(tmp_path, config=PLUGINS) as daemon:
        workers = daemon.health()["workers"]
        for config, plugin, named in [
            ("[daemon", "", "mailfilter.toml"),
            ('ensemble.combiner = "nonesuch"', "", "ensemble.combiner"),
            (f'spamd.listen = "{daemon.addresses["smtp"]}"', "", "spamd.listen"),
            ("", "syntax error", "plugin.py"),
            ("", "import os; os._exit(0)", "loading the plugins failed: exited with status 0"),
            ("", "import time; time.sleep(600)", "takes too long"),
        ]:
            daemon.config_file.write_text(PLUGINS + config)
            (tmp_path / "plugin.py").write_text(plugin)
            assert named in daemon.reload()["cause"]
            assert daemon.health()["workers"] == workers
        assert daemon.metric("last_reload_failed") == 1

        for pid in workers:  # their replacements must not read the bad plugin either
            os.kill(pid, signal.SIGKILL)
        daemon.wait_for(lambda: daemon.metric("restarts_total", role="worker") == 2)
        assert daemon.deliver(ham(1)).endswith(ham(1))

        (tmp_path / "plugin.py").unlink()
        assert daemon.reload()["event"] == "reloaded"
        assert daemon.metric("last_reload_failed") == 0


def test_a_reload_opens_new_listeners_and_closes_dropped_ones(tmp_path):
    with Daemon(tmp_path, config='spamd.listen = "127.0.0.1:0"') as daemon:
        daemon.config_file.write_text('milter.listen = "127.0.0.1:0"')
        reloaded = daemon.reload()
        assert reloaded["smtp"] == daemon.addresses["smtp"]
        assert not refuses(Address(reloaded["milter"]))
        daemon.wait_for(lambda: refuses(daemon.addresses["spamd"]))


def test_a_unix_socket_is_for_our_group_and_outlasts_a_reload_and_a_crash(tmp_path):
    path = tmp_path / "s"
    with Daemon(tmp_path, "--listen", f"unix:{path}") as daemon:
        assert stat.S_IMODE(path.stat().st_mode) == 0o660
        old = [psutil.Process(pid) for pid in daemon.health()["workers"]]
        daemon.reload()
        daemon.wait_for(lambda: not any(map(running, old)))
        assert b"already in use" in daemon.run("serve", *daemon.flags).stderr
        assert greeting(path) == b"220"
        daemon.crash()
        daemon.restart()
        assert greeting(path) == b"220"


def test_sigterm_refuses_new_clients_and_lets_an_open_transaction_finish(tmp_path):
    with Daemon(tmp_path) as daemon:
        family, client = daemon.family(), begin(daemon)
        daemon.process.terminate()
        daemon.wait_for(lambda: refuses(daemon.addresses["smtp"]))
        assert (daemon.get("/healthz")[0], daemon.health()["status"]) == (503, "stopping")
        assert finish(client) == 250
        assert daemon.process.wait(30) == 0
    assert not any(map(running, family))
    assert len(os.listdir(daemon.maildir / "new")) == 1


@pytest.mark.parametrize(("config", "signals"), [("daemon.drain_seconds = 0.1", 1), ("", 2)])
def test_draining_ends_at_its_limit_or_on_a_second_signal(tmp_path, config, signals):
    with Daemon(tmp_path, config=config) as daemon:
        client = begin(daemon)
        daemon.process.send_signal(signal.SIGINT)
        if signals == 2:
            daemon.wait_for(lambda: daemon.events("stopping"))
            daemon.process.send_signal(signal.SIGINT)
        assert daemon.process.wait(30) == 0
        with pytest.raises(smtplib.SMTPServerDisconnected):
            finish(client)


def test_dead_children_are_replaced_and_their_counts_survive(tmp_path):
    with Daemon(tmp_path) as daemon:
        daemon.deliver(ham(1))
        idle = daemon.connect()
        victims = [daemon.wait_for(lambda: daemon.health()["learner"]), *daemon.health()["workers"]]
        for pid in victims:
            os.kill(pid, signal.SIGKILL)
        daemon.wait_for(
            lambda: daemon.metric("restarts_total", cause="died") == daemon.metric("processes") == 3
        )
        assert daemon.metric("open_connections") == 0
        daemon.deliver(ham(2))
        assert daemon.metric("messages_total") == 2
        assert sorted(entry["pid"] for entry in daemon.events("worker lost")) == sorted(victims[1:])
        idle.close()


def test_stuck_children_are_replaced(tmp_path):
    with Daemon(tmp_path, config="daemon.stuck_seconds = 2\nplugins.timeout = 0.1") as daemon:
        victims = [daemon.wait_for(lambda: daemon.health()["learner"]), *daemon.health()["workers"]]
        for pid in victims:
            os.kill(pid, signal.SIGSTOP)
        assert daemon.deliver(ham(1)).endswith(ham(1))  # it waits in the backlog
        daemon.wait_for(lambda: daemon.health()["learner"] not in (None, victims[0]))
        assert daemon.metric("restarts_total", cause="stuck") >= 3


def test_nothing_outlives_a_killed_supervisor_not_even_a_trainer(tmp_path):
    with Daemon(tmp_path, config="learning.quiet_seconds = 0.1") as daemon:
        daemon.drop("ham", map(ham, range(20)))
        daemon.drop("spam", map(spam, range(20)))
        trainer = daemon.trainer()
        trainer.suspend()  # so that it cannot simply finish
        assert trainer in daemon.family()
        assert daemon.crash() == []
