import struct

import pytest

from mailfilter import Message
from mailfilter.delivery.quarantine import Quarantine
from tests.support.clients import milter_steps, packet, spamd, spamd_request
from tests.support.frontends import CERTAIN, HAM, SPAM, mail
from tests.support.hops import wait_for
from tests.support.mail import ham, spam

POLICY = {"smtp": {"enabled": False}, "policy": {"quarantine": 0.94, "reject": 0.99}}


def edits(answer):
    return [(each[:1], struct.unpack(">I", each[1:5])[0], *each[5:-1].split(b"\0")) for each in answer[:-1]]


def test_forged_verdicts_are_deleted_last_first_and_ours_inserted(start, dial_milter):
    forged = b"X-Spam-Flag: NO\r\nx-spam-flag: NO\r\nX-Mailfilter: ham\r\nX-Spam-Level: *\r\n"
    answer = dial_milter(start()).send(mail(SPAM, forged))
    assert answer[-1] == b"c"
    assert [edit[:3] for edit in edits(answer)] == [
        (b"m", 2, b"X-Spam-Flag"),
        (b"m", 1, b"X-Spam-Flag"),
        (b"m", 1, b"X-Mailfilter"),
        (b"i", 0, b"X-Mailfilter"),
        (b"i", 0, b"X-Spam-Status"),
        (b"i", 0, b"X-Spam-Flag"),
    ]
    assert edits(answer)[-1][3] == b" YES"


def test_an_old_mail_server_gets_a_reply_to_every_step(start, dial_milter):
    milter = dial_milter(start(), options=0, version=2)
    assert (milter.version, milter.options) == (2, 0)
    *steps, end = milter_steps(mail(SPAM), space=False)
    for step in [packet(b"C", b"host\0U"), packet(b"H", b"\xff\0"), *steps[:-1], packet(b"N"), steps[-1]]:
        milter.socket.sendall(packet(b"D", b"Ci\0\xc3\xa4\0") + step)
        assert milter.packet() == b"c"
    milter.socket.sendall(end)
    assert edits(milter.answer())[-1] == (b"i", 0, b"X-Spam-Flag", b"YES")


def test_an_abort_ends_the_message_and_not_the_connection(start, dial_milter):
    running = start()
    milter = dial_milter(running)
    connect = packet(b"C", b"host\0" + b"6\0\x19IPv6:2001:db8::1\0")
    milter.socket.sendall(connect + b"".join(milter_steps(mail(SPAM))[:-1]) + packet(b"A"))
    assert [edits(milter.send(mail(HAM)))[0][3][:5] for _ in range(2)] == [b" ham;"] * 2
    decision = wait_for(lambda: running.outcomes)[0].decision
    assert (decision.size, decision.envelope.client) == (len(mail(HAM)), "2001:db8::1")


def test_spam_is_held_or_rejected_only_once_it_is_on_disk(start, dial_milter):
    running = start(**POLICY)
    milter = dial_milter(running)
    assert milter.send(mail(SPAM), recipients=[b"<b\r\n@example.com>"]) == [b"d"]
    assert milter.send(mail(CERTAIN))[0].startswith(b"y550 5.7.1")
    held, rejected = Quarantine(running.config).entries()
    assert held.read()[0][:2] == (b"a@example.org", [b"b??@example.com"])
    assert rejected.read()[1].endswith(mail(CERTAIN))


def test_a_fault_defers(start, dial_milter):
    running = start(**POLICY)
    (running.config.state / "quarantine").write_text("in the way")
    assert dial_milter(running).send(mail(SPAM))[0].startswith(b"y451")


def test_past_the_limits_mail_is_refused_or_only_tagged(start, dial_milter):
    milter = dial_milter(start(**POLICY, limits={"message_bytes": 1000, "recipients": 2}))
    assert milter.send(mail(body=b"x" * 1000))[0].startswith(b"y552")
    assert milter.send(mail(SPAM), recipients=[b"<b@example.com>"] * 3)[-1] == b"c"


@pytest.mark.parametrize("junk", [b"\0\0\0\0", b"\xff\xff\xff\xff", packet(b"?"), packet(b"O", b"short")])
def test_what_is_not_the_protocol_closes_the_connection(start, dial_milter, junk):
    milter = dial_milter(start())
    milter.socket.sendall(junk)
    assert milter.packet() == b""


@pytest.mark.parametrize("unix", [False, True], ids=["TCP", "Unix sockets"])
def test_all_front_ends_give_a_message_the_same_score(start, dial, dial_milter, model, unix):
    running = start(scan=model.score, unix=unix)
    for raw in (ham(900), spam(900), spam(901) + b"filler\n" * 300_000):
        wire = raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        running.outcomes.clear()
        dial(running).send(wire)
        dial(running, hello=b"LHLO mta").send(wire)
        dial_milter(running).send(wire)
        spamd(running.spamd, spamd_request(b"CHECK", wire.replace(b"\r\n", b"\n")))
        decisions = [outcome.decision for outcome in running.outcomes]
        assert [decision.envelope.frontend for decision in decisions] == ["smtp", "lmtp", "milter", "spamd"]
        assert [decision.result.score for decision in decisions] == [model.score(Message(raw)).score] * 4
