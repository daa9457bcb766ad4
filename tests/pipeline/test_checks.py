"""A plugin's checks in a real daemon."""

import json
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.support.daemon import Daemon
from tests.support.mail import compose, ham, spam
from tests.support.site import ONE_MEMBER

PLUGIN = """
import asyncio, os, pathlib, time
from mailfilter import hookimpl

HERE = pathlib.Path(__file__).parent

async def probe(message, envelope):
    with (HERE / "calls").open("a") as calls:
        calls.write(message.subject + "\\n")
    while message.subject == "await" and not (HERE / "go").exists():
        await asyncio.sleep(0.01)
    while message.subject == "block" and not (HERE / "go").exists():
        time.sleep(0.01)
    if message.subject == "exit":
        os._exit(3)
    if message.subject == "raise":
        raise OSError("no route")
    if message.subject == "nonsense":
        return ["a name with spaces"]
    return {"probe:seen": f"{envelope.client} {envelope.helo} {envelope.sender} {envelope.recipients[0]}"}

@hookimpl
def mailfilter_checks():
    return {"probe": lambda: probe, "plain": lambda fact: lambda message, envelope: [fact]}
"""
CONFIG = """
plugins.folder = "."
checks = {timeout = %s, plugins = ["probe", {name = "plain", fact = "plain:yes"}]}
"""


def start(folder, model, timeout):
    (folder / "probe.py").write_text(PLUGIN)
    return Daemon(folder, "--workers", "1", config=CONFIG % timeout).install(model)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, model):
    with start(tmp_path_factory.mktemp("checks"), model, 60) as daemon:
        yield daemon


def send(daemon, subject):
    """The message's log entry. It is found by its queue id, since others may be logged meanwhile."""
    queue_id = uuid4().hex
    with daemon.connect() as client:
        client.ehlo()
        client.docmd(f"XFORWARD ADDR=192.0.2.7 HELO=mx.example.net IDENT={queue_id}")
        client.sendmail("a@example.net", ["b@example.org"], compose("a@example.net", subject, "Hello."))
    (entry,) = daemon.events("message", queue_id=queue_id)
    return entry


def calls(daemon):
    path = daemon.config_file.with_name("calls")
    return path.read_text().splitlines() if path.exists() else []


def test_a_check_sees_the_envelope_and_its_facts_are_kept(daemon):
    logged = send(daemon, "calm")
    assert logged["facts"] == ["probe:seen", "plain:yes"]
    daemon.wait_for(lambda: logged["id"] in daemon.ask("history"))
    kept = daemon.ask("explain", logged["id"], "--json")
    assert json.loads(kept)["fact_values"] == {
        "probe:seen": "192.0.2.7 mx.example.net a@example.net b@example.org"
    }


@pytest.mark.parametrize(
    ("way", "why"), [("raise", "no route"), ("exit", "exited with status 3"), ("nonsense", "without spaces")]
)
def test_a_check_that_fails_costs_only_its_facts(daemon, way, why):
    logged = send(daemon, way)
    assert (logged["facts"], logged["reason"]) == (["plain:yes"], "vote")
    assert why in logged["failures"]["check:probe"]


@pytest.mark.parametrize("way", ["await", "block"])
def test_a_slow_check_delays_only_its_own_messages(daemon, way):
    go = daemon.config_file.with_name("go")
    go.unlink(missing_ok=True)
    with ThreadPoolExecutor(3) as pool:
        slow = [pool.submit(send, daemon, way) for _ in range(3)]
        daemon.wait_for(lambda: calls(daemon).count(way) == 3)
        assert "probe:seen" in send(daemon, "calm")["facts"]
        assert not any(each.done() for each in slow)
        go.touch()
    assert all("probe:seen" in each.result()["facts"] for each in slow)


def test_mail_stops_waiting_for_a_check_that_is_down_until_it_answers_again(tmp_path, model):
    with start(tmp_path, model, 1) as daemon:
        late = [send(daemon, "block")["failures"]["check:probe"] for _ in range(4)]
        assert late == ["took more than 1 s"] * 3 + ["it is not answering"]
        assert "check:probe" in daemon.health()["troubles"]
        daemon.wait_for(lambda: "probe:seen" in send(daemon, "calm")["facts"])
        assert "check:probe" not in daemon.health()["troubles"]


def test_a_check_never_runs_outside_the_daemons_scan(tmp_path):
    (tmp_path / "probe.py").write_text(PLUGIN)
    site = Daemon(tmp_path, config=CONFIG % 1 + ONE_MEMBER)
    site.drop("ham", map(ham, range(15)))
    site.drop("spam", map(spam, range(15)))
    folders = "--ham", site.state / "ham", "--spam", site.state / "spam"
    for command in (["train"], ["classify", site.state / "ham"], ["evaluate", *folders]):
        site.ask(*command)
    assert not calls(site)


def test_an_unknown_check_stops_the_start(tmp_path):
    site = Daemon(tmp_path, config='checks.plugins = ["nonesuch"]')
    done = site.run("serve", *site.flags)
    assert done.returncode == 78 and b"checks.plugins" in done.stderr
