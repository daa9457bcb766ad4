import json
import os
import signal
import smtplib
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from mailfilter.scoring.published import model_file
from tests.support.daemon import ANY_PORT, Daemon
from tests.support.hops import Hop, without_verdict
from tests.support.mail import ham, spam

REPORTS_MODULES = """
import json, os, signal, sys

def report(*_):
    line = json.dumps({"event": "modules", "names": list(sys.modules)}, separators=",:")
    os.write(2, line.encode() + b"\\n")

signal.signal(signal.SIGUSR1, report)
"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("serve")
    (folder / "report.py").write_text(REPORTS_MODULES)
    with Daemon(folder, config='plugins.folder = "."').install(model) as daemon:
        yield daemon


def test_mail_passes_unscanned_until_the_folders_teach_a_model_which_an_open_connection_then_gets(tmp_path):
    config = "learning.quiet_seconds = 0.2"
    with Hop() as hop, Daemon(tmp_path, "--next-hop", hop.url, config=config) as daemon:
        with daemon.connect() as client:
            client.sendmail("a@example.net", ["b@example.org"], spam(900))
            daemon.teach()
            client.sendmail("a@example.net", ["b@example.org"], spam(900))
        assert daemon.metric("restarts_total") == 0
    before, after = (message.content for message in hop.messages)
    assert b"X-Mailfilter: unscanned" in before and b"X-Mailfilter: spam" in after
    assert without_verdict(before) == without_verdict(after) == spam(900)


def test_each_message_gets_one_log_line_that_matches_its_header(daemon, model):
    delivered = daemon.deliver(spam(901), "logged@example.org").decode()
    (entry,) = daemon.events("message", recipients=["logged@example.org"])
    assert f"id={entry['id']}" in delivered
    expected = {"peer": "127.0.0.1", "verdict": "spam", "action": "tag", "outcome": "passed"}
    assert entry.items() >= (expected | {"model": model.version, "bytes": len(spam(901))}).items()
    assert entry["score"] == sorted(entry["votes"].values())[len(model.members) // 2]
    assert entry["ms"] > 0


def test_metrics_agree_with_the_log_across_workers(daemon, model):
    def send(raw):
        with daemon.connect() as client:
            client.sendmail("a@example.net", ["b@example.org"], raw)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(send, [*map(ham, range(900, 930)), *map(spam, range(900, 920))]))
    logged = daemon.events("message")
    assert len(logged) >= 50
    for verdict in ("ham", "unsure", "spam", "unscanned"):
        assert daemon.metric("messages_total", verdict=verdict) == len(
            daemon.events("message", verdict=verdict)
        )
    assert daemon.metric("score_sum") == pytest.approx(sum(entry["score"] for entry in logged))
    assert daemon.metric("stage_seconds_count", stage="scan") == len(logged)
    assert daemon.metric("part_seconds_count", part="combiner:majority") == len(logged)
    for member in model.members:
        for_spam = sum(entry["votes"][member] > 0.5 for entry in logged)
        assert daemon.metric("member_votes_total", member=member, vote="spam") == for_spam


def test_workers_import_no_training_or_database_library(daemon):
    daemon.deliver(ham(902))
    for pid in daemon.health()["workers"]:
        os.kill(pid, signal.SIGUSR1)
    daemon.wait_for(lambda: len(daemon.events("modules")) == 2)
    for entry in daemon.events("modules"):
        assert "numpy" in entry["names"]
        assert not {"sklearn", "scipy", "sqlalchemy", "alembic"} & set(entry["names"])


def test_silent_clients_do_not_block_the_metrics_port(daemon):
    address = daemon.addresses["metrics"]
    silent = [socket.create_connection((address.host, address.port)) for _ in range(20)]
    status, body = daemon.get("/healthz")
    assert (status, json.loads(body)["status"]) == (200, "ok")
    assert daemon.get("/elsewhere")[0] == 404
    for connection in silent:
        connection.close()


def test_a_corrupt_model_leaves_the_live_one(tmp_path, model):
    with Daemon(tmp_path).install(model) as daemon:
        (tmp_path / "corrupt").write_bytes(model_file(daemon.state).read_bytes()[:-100])
        (tmp_path / "corrupt").replace(model_file(daemon.state))
        daemon.wait_for(lambda: "cannot load" in daemon.log_file.read_text())
        assert f"model={model.version}" in daemon.deliver(spam(903)).decode()


def test_mail_flows_when_the_log_cannot_be_written(tmp_path):
    (tmp_path / "full.py").write_text(
        "import os\nos.register_at_fork(after_in_child=lambda: os.dup2(os.open('/dev/full', os.O_WRONLY), 2))"
    )
    with Daemon(tmp_path, config='plugins.folder = "."') as daemon:
        assert daemon.deliver(ham(1)).endswith(ham(1))
        assert daemon.metric("messages_total") == 1
        assert not daemon.events("message")


def test_a_node_without_front_ends_runs_only_the_learner(tmp_path):
    with Daemon(tmp_path, config="smtp.enabled = false") as daemon:
        daemon.wait_for(lambda: daemon.get("/healthz")[0] == 200)
        assert daemon.health()["workers"] == []


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("daemon.wrokers = 2", "wrokers"),
        ("daemon.workers = 0", "daemon.workers"),
        ('metrics.listen = "nowhere"', "metrics.listen"),
        ('ensemble.extra_extractors = ["nonesuch"]', "ensemble.extra_extractors"),
        ('smtp.tls_certificate = "missing.pem"', "tls_certificate"),
    ],
)
def test_a_bad_config_exits_78_with_one_line_that_names_the_key(tmp_path, config, named):
    result = Daemon(tmp_path, config=config).run("serve", "--listen", ANY_PORT)
    assert result.returncode == 78
    (line,) = result.stderr.decode().splitlines()
    assert named in line


def test_a_port_in_use_is_named(daemon, tmp_path):
    result = Daemon(tmp_path).run("serve", "--listen", daemon.addresses["smtp"], "--metrics", ANY_PORT)
    assert result.returncode == 1
    expected = f"cannot listen on {daemon.addresses['smtp']}: Address already in use - at `smtp.listen`"
    assert result.stderr.decode() == f"mailfilter: {expected}\n"


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="needs IPv6")
def test_an_ipv6_listener_takes_ipv4_clients_and_knows_them_as_such(tmp_path):
    # Loopback's address as IPv6 stands in for [::], which would open a port to the network.
    with Daemon(tmp_path, "--listen", "[::ffff:127.0.0.1]:0") as daemon:
        with smtplib.SMTP("127.0.0.1", daemon.addresses["smtp"].port, "localhost") as client:
            client.sendmail("a@example.net", ["b@example.org"], ham(1))
        assert daemon.wait_for(lambda: daemon.events("message"))[0]["peer"] == "127.0.0.1"
