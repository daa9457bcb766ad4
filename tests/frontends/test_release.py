"""Holding and rejecting mail, and the `quarantine` command."""

import json
import os
import time

import pytest
from click.testing import CliRunner

from mailfilter.api.errors import MailfilterError
from mailfilter.cli import mailfilter
from mailfilter.delivery import quarantine
from mailfilter.delivery.quarantine import Quarantine
from mailfilter.durations import DAY
from mailfilter.labels.label_queue import waiting
from mailfilter.mail import content as reading
from tests.support.frontends import CERTAIN, SPAM, mail
from tests.support.hops import wait_for, without_verdict

POLICY = {"quarantine": 0.94, "reject": 0.99, "subject_tag": "[SPAM]"}
TWO = [b"<b@example.com>", b"<c@example.com>"]


@pytest.fixture
def running(start):
    return start({"mode": "before-queue"}, policy=POLICY)


def run(running, *arguments):
    arguments = ["quarantine", *arguments, "--config", str(running.config_file)]
    return CliRunner().invoke(mailfilter, arguments, catch_exceptions=False).stdout


def id_in(reply):
    return reply.rpartition(b"id=")[2].decode()


@pytest.mark.parametrize(
    ("score", "code", "action"), [(SPAM, b"250", "quarantine"), (CERTAIN, b"550", "reject")]
)
def test_withheld_mail_is_listed_shown_released_and_learned(running, dial, hop, score, code, action):
    content = mail(score, b"Delivered-To: forged@example.net\r\n", "Grüße\r\n.\r\n".encode())
    reply = dial(running).send(content, b"<>", TWO)
    assert reply.startswith(code)
    assert b"DATA" not in hop.commands
    listed = json.loads(run(running, "list", "--json"))
    assert (listed["id"], listed["action"]) == (id_in(reply), action)
    assert listed["recipients"] == ["b@example.com", "c@example.com"]
    assert id_in(reply) in run(running, "list", "--recipient", "B@example.com")
    assert not run(running, "list", "--recipient", "other@example.com")
    assert "Grüße" in run(running, "show", id_in(reply))
    assert "X-Spam-Flag: YES" in run(running, "show", "--raw", id_in(reply))

    assert run(running, "release", id_in(reply)).count("released") == 2
    [released] = hop.messages
    assert (released.mail, len(released.rcpts)) == (b"MAIL FROM:<> BODY=8BITMIME", 2)
    assert without_verdict(released.content) == content
    assert b"X-Spam-Flag" not in released.content and b"X-Mailfilter: ham;" in released.content
    [lesson] = waiting(running.config)
    assert b"\xa3ham" in lesson.read_bytes()
    with pytest.raises(MailfilterError, match="no held or rejected message"):
        run(running, "release", id_in(reply))


def test_a_message_stays_held_for_those_it_did_not_reach(running, dial, hop):
    message_id = id_in(dial(running).send(mail(SPAM), recipients=TWO))
    for answers in ({"MAIL": "451 later"}, {".": "554 no"}, {"RCPT TO:<c": "450 later"}):
        hop.answers = answers
        with pytest.raises(MailfilterError, match="still held"):
            run(running, "release", message_id)
    hop.answers = {}
    run(running, "release", message_id)
    assert [message.rcpts for message in hop.messages] == [[b"RCPT TO:" + each] for each in TWO]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_what_root_releases_belongs_to_the_folders_owner(start, dial, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    os.chown(home, 12345, 12345)
    running = start({"mode": "before-queue", "next_hop": f"maildir:{home}/mail"}, policy=POLICY)
    run(running, "release", id_in(dial(running).send(mail(SPAM))))
    assert [path.stat().st_uid for path in home.rglob("*")] == [12345] * 5


def test_held_mail_cannot_drive_the_terminal(running, dial):
    content = mail(SPAM, subject=b"Subject: =?utf-8?q?=1B[2J=0Aforged?=\r\n", body=b"\x1b]0;title\x07\r\n")
    message_id = id_in(dial(running).send(content))
    assert run(running, "list").count("\n") == 1
    assert (run(running, "list") + run(running, "show", message_id)).replace("\n", "").isprintable()


def test_held_mail_that_cannot_be_parsed_hides_no_other(running, dial, monkeypatch):
    bad, good = (id_in(dial(running).send(mail(SPAM, each))) for each in (b"X-Fatal: yes\r\n", b""))
    read = reading.read
    monkeypatch.setattr(reading, "read", lambda raw: 1 / 0 if b"X-Fatal" in raw else read(raw))
    listed = [json.loads(line) for line in run(running, "list", "--json").splitlines()]
    assert [(each["id"], each["subject"]) for each in listed] == [(bad, ""), (good, "Greetings")]
    assert "X-Fatal" in run(running, "show", bad, "--raw")


def test_mail_that_cannot_be_held_is_deferred(running, dial):
    (running.config.state / "quarantine").write_text("in the way")
    assert dial(running).send(mail(SPAM)).startswith(b"451")
    assert running.outcomes[0].fate == "deferred"


def test_rejected_mail_never_takes_the_last_of_the_disk(running, dial, monkeypatch):
    monkeypatch.setattr(quarantine, "FREE_BYTES_KEPT", 1 << 60)
    assert dial(running).send(mail(CERTAIN)).startswith(b"550")
    assert not Quarantine(running.config).entries()


def test_a_worker_expires_each_kind_in_its_own_time(running, dial, start):
    for score in (SPAM, SPAM, CERTAIN, CERTAIN):
        dial(running).send(mail(score))
    store = Quarantine(running.config)
    entries = store.entries()
    for held, days in zip(entries, (31, 29, 4, 2), strict=True):
        held.path.rename(held.path.with_name(f"{time.time() - days * DAY:.1f}.{held.id}.mailfilter"))
    draft = running.config.state / "quarantine/tmp/left-by-a-crash"
    draft.touch()
    os.utime(draft, (0, 0))
    start()
    wait_for(lambda: not draft.exists())
    assert [held.id for held in store.entries()] == [entries[1].id, entries[3].id]
