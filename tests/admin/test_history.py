"""A ticket on a real daemon: finding a message, saying why, and releasing it."""

import json
import sqlite3
from contextlib import closing

import pytest

from mailfilter.config import load_config
from mailfilter.store import history_queue
from tests.support.clients import Milter, packet
from tests.support.daemon import ANY_PORT, Daemon
from tests.support.hops import Hop
from tests.support.mail import ham, spam
from tests.support.site import pitch

CONFIG = """
smtp.mode = "before-queue"
learning.quiet_seconds = 600
[policy]
quarantine = 0.9
block = ["blocked.example"]
recipients."abuse@example.com".quarantine = "never"
"""


@pytest.fixture(scope="module")
def hop():
    with closing(Hop(extensions=("XFORWARD NAME ADDR HELO IDENT",))) as hop:
        hop.answers = {".": "250 2.0.0 Ok: queued as NEXT42"}
        yield hop


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, hop, model):
    flags = "--next-hop", hop.url, "--milter", ANY_PORT
    with Daemon(tmp_path_factory.mktemp("ticket"), *flags, config=CONFIG).install(model) as daemon:
        yield daemon


def rows(daemon, *arguments, stdin=None):
    return [json.loads(line) for line in daemon.ask(*arguments, "--json", stdin=stdin).splitlines()]


def send(daemon, raw, recipient, xforward=""):
    with daemon.connect() as client:
        client.ehlo()
        if xforward:
            assert client.docmd("XFORWARD", xforward)[0] == 250
        client.sendmail("bounce@example.net", [recipient], raw)
    return daemon.wait_for(lambda: rows(daemon, "history", "--to", recipient))[-1]


def test_the_log_and_the_history_know_the_envelope(daemon):
    found = send(daemon, ham(700), "Cy+x@example.com", "ADDR=192.0.2.7 NAME=mx.example.net IDENT=AB+2B1")
    (logged,) = daemon.events("message", id=found["id"])
    for each in (found, logged):
        assert (each["queue_id"], each["client"], each["facts"], each["user"]) == (
            "AB+1",
            "192.0.2.7",
            [],
            "",
        )
        assert each["from"].endswith("700@example.org")
    assert found in rows(daemon, "history", "--queue-id", "next42")
    said = daemon.ask("explain", "AB+1")
    for words in ("for Cy+x@example.com", "mx.example.net (192.0.2.7)", "good mail", "queued as NEXT42"):
        assert words in said


@pytest.mark.parametrize(
    ("raw", "recipient", "action", "words"),
    [
        (spam(701), "di@example.com", "quarantine", "judged to be spam"),
        (spam(701), "abuse@example.com", "tag", "marked as spam"),
        (
            pitch(sender="a@mail.blocked.example"),
            "ed@example.com",
            "quarantine",
            "block list has blocked.example",
        ),
    ],
    ids=["held", "own policy", "blocked"],
)
def test_classify_and_explain_agree_with_the_daemon(daemon, raw, recipient, action, words):
    found = send(daemon, raw, recipient)
    assert found["action"] == action
    for command in ("classify", "explain"):
        (judged,) = rows(daemon, command, "-", "--recipient", recipient, stdin=raw)
        assert all(judged[key] == found[key] for key in ("verdict", "action", "reason", "score"))
    assert words in " ".join(judged["sentences"])
    assert words in daemon.ask("explain", found["id"])


def test_explain_names_whose_label_decided(daemon):
    daemon.ask("learn", "--spam", "-", "--user", "flo@example.com", stdin=pitch(topic=5))
    copy = pitch("Flo", topic=5)
    daemon.wait_for(
        lambda: (
            rows(daemon, "classify", "-", "--recipient", "flo@example.com", stdin=copy)[0]["verdict"]
            == "spam"
        )
    )
    found = send(daemon, copy, "flo+a@example.com")
    assert "flo@example.com labelled" in daemon.ask("explain", found["id"])


def test_quarantine_list_takes_a_limit(daemon):
    for number in range(3):
        with closing(Milter(daemon.listeners.milter)) as milter:
            assert milter.send(spam(710 + number), recipients=[b"<hal@example.com>"]) == [b"d"]
    listing = "quarantine", "list", "--to", "hal@example.com"
    held = rows(daemon, *listing)
    assert len(held) == 3 and rows(daemon, *listing, "--limit", "2") == held[1:]


def test_mail_held_by_the_milter_is_released_with_its_origin_to_the_daemons_next_hop(daemon, hop):
    with closing(Milter(daemon.listeners.milter)) as milter:
        milter.socket.sendall(packet(b"C", b"client.example\x006\0\x192001:db8::1\0"))
        milter.socket.sendall(packet(b"D", b"Mi\x004Q1\0"))
        assert milter.send(spam(702), recipients=[b"<Gus+x@example.com>"]) == [b"d"]
    (held,) = rows(
        daemon, "quarantine", "list", "--queue-id", "4q1", "--to", "gus@example.com", "--since", "5m"
    )
    assert not rows(daemon, "quarantine", "list", "--queue-id", "4q1", "--from", "other.example")
    daemon.wait_for(lambda: rows(daemon, "history", "--queue-id", "4Q1"))
    assert daemon.run("quarantine", "release", held["id"]).returncode == 0
    assert b"(client.example [IPv6:2001:db8::1])" in hop.messages[-1].content
    assert any(b"ADDR=IPv6:2001:db8::1" in line and b"IDENT=4Q1" in line for line in hop.commands)
    assert "It was released to Gus+x@example.com" in daemon.ask("explain", "4Q1")


def test_a_locked_store_delays_no_mail_and_loses_no_record(daemon):
    config = load_config(daemon.config_file, {"state": daemon.state})
    with (
        closing(sqlite3.connect(daemon.state / "store.sqlite", timeout=30)) as db,
        daemon.connect() as client,
    ):
        db.execute("BEGIN IMMEDIATE")
        for number in range(20):
            client.sendmail("a@example.net", ["locked@example.com"], ham(number))
        daemon.wait_for(
            lambda: sum(len(history_queue.read(each)) for each in history_queue.waiting(config)) >= 20
        )
    daemon.wait_for(lambda: not history_queue.waiting(config), "the learner to take them")
    assert len(rows(daemon, "history", "--to", "locked@example.com")) == 20


def test_records_that_cannot_be_queued_are_counted_and_reported(daemon, hop):
    send(daemon, ham(0), "before@example.com")
    queue = daemon.state / "history-queue"
    queue.rename(queue.with_name("aside"))
    queue.symlink_to("/dev/null/nowhere")
    try:
        with daemon.connect() as client:
            client.sendmail("a@example.net", ["b@example.com"], ham(1))
        assert hop.messages[-1].content.endswith(ham(1))
        daemon.wait_for(lambda: daemon.metric("history_dropped_total") == 1)
        daemon.wait_for(lambda: "history" in daemon.health()["troubles"])
    finally:
        queue.unlink()


def test_in_shadow_mode_history_lists_where_the_other_filter_disagrees(tmp_path, model):
    flagged, passed = b"X-Spam-Flag: YES\r\n", b"X-Spamd-Result: default: False [1.0 / 15.0]\r\n"
    sent = [flagged + ham(1), flagged + spam(1), passed + spam(2), passed + ham(2), ham(3), spam(3)]
    with Daemon(tmp_path, config="policy.shadow = true").install(model) as daemon:
        with daemon.connect() as client:
            for number, raw in enumerate(sent):
                client.sendmail("a@example.net", [f"{number}@example.com"], raw)
        daemon.wait_for(lambda: len(rows(daemon, "history")) == len(sent))
    found = rows(daemon, "history", "--disagreements")
    assert [(each["recipients"][0][0], each["other_filter"], each["other_verdict"]) for each in found] == [
        ("0", "SpamAssassin", "spam"),
        ("2", "Rspamd", "ham"),
        ("5", "", ""),
    ]
    shown = daemon.ask("history", "--disagreements", "--limit", "2").splitlines()
    assert [line.split()[3:5] for line in shown] == [["spam", "Rspamd:"], ["spam", "unmarked"]]
