"""What reaches the next hop. The traps named are those of aiosmtpd and of common SMTP clients."""

import mailbox
import os
import socket

import pytest

from mailfilter.policy.decision import Fate
from tests.support.clients import crlf, dotted
from tests.support.frontends import CERTAIN, HAM, SPAM, mail
from tests.support.hops import STALL, wait_for, without_verdict

BODIES = {
    "empty": b"",
    "dots": b".\r\n..\r\n.x\r\nx.\r\n",
    "8-bit and NUL": bytes(code for code in range(256) if code not in b"\r\n") + b"\r\n",
    "one long line": b"x" * 3_000_000 + b"\r\n",
    "many empty lines": b"\r\n" * 1_000_000,
    "a dot at every chunk boundary": b".\r\n" * 700_000,
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_relayed_bytes_are_the_received_bytes_plus_our_headers(client, hop, body):
    assert client.send(mail(body=body)) == b"250 2.0.0 queued"
    [received] = hop.messages
    assert received.content.startswith(
        b"X-Spam-Status: No, score=0.1 required=5.0\r\nX-Mailfilter: ham; score=0.01"
    )
    assert received.content.split(b"\r\n", 2)[2] == mail(body=body)


@pytest.mark.parametrize(
    "content", [b"", b".\r\n", b"\r\n", b"\xff\xfe no header\r\n", b"y" * 2_000_000 + b"\r\n"], ids=len
)
def test_what_is_hardly_mail_is_still_relayed(client, hop, content):
    assert client.send(content).startswith(b"250")
    assert without_verdict(hop.messages[0].content) == content


def test_mail_that_does_not_parse_is_scored_by_a_real_model(start, dial, hop, model):
    client = dial(start(scan=model.score))
    broken = (
        b"Content-Type: multipart/mixed\r\nContent-Transfer-Encoding: base64\r\n\r\n=?!\xff cheap pills\r\n"
    )
    assert client.send(broken).startswith(b"250")
    assert b"; score=0." in hop.messages[0].content
    assert without_verdict(hop.messages[0].content) == broken


def test_a_64_megabyte_message_is_relayed_whole(client, hop):
    content = mail(body=(os.urandom(4095).hex().encode() + b"\r\n") * 8192)
    assert client.send(content).startswith(b"250")
    assert hop.messages[0].content.endswith(content)


@pytest.mark.parametrize(
    "end", [b"\n.\n", b"\n.\r\n", b"\r\n.\n", b"\r.\r", b"\r.\r\n", b"\r\n.\r", b"\r\n\0.\r\n"]
)
def test_no_sequence_smuggles_a_second_message(client, hop, end):
    smuggled = b"MAIL FROM:<boss@example.com>\r\nRCPT TO:<c@example.com>\r\nDATA\r\nforged\r\n"
    client.envelope()
    client.say(b"DATA")
    assert client.say(mail(body=b"first") + end + smuggled + b".").startswith(b"250")
    assert client.say(b"QUIT").startswith(b"221")
    [received] = hop.messages
    assert received.content.endswith(smuggled)
    assert received.content == crlf(received.content)


@pytest.mark.parametrize(
    "path",
    [
        b'<"a..b"@example.com>',
        b'<"a >b"@example.com> ORCPT=rfc822;MiXed+2Bcase@example.com NOTIFY=SUCCESS,FAILURE',
        b"<a@example.com> RET=hdrs ENVID=MiXed AUTH=<> REQUIRETLS MT-PRIORITY=3 BODY=8BITMIME SIZE=10",
        b"<@route.example:a@example.com>",
        b"<a(comment)@example.com.>",
        b"<=?utf-8?q?x=0D=0ADATA?=@example.com>",
        b"<a:b,c[1]@[192.0.2.1]>",
        b" bare@example.com",
        "<δοκιμή@παράδειγμα.example> SMTPUTF8".encode(),
        b"<\xff\xfe@example.com>",
        b"<" + b"a" * 2000 + b"@example.com>",
    ],
    ids=lambda path: repr(path[:30]),
)
def test_envelope_bytes_go_on_unchanged(client, hop, path):
    assert client.send(mail(), path, [path]).startswith(b"250")
    assert (hop.messages[0].mail, hop.messages[0].rcpts) == (b"MAIL FROM:" + path, [b"RCPT TO:" + path])


def test_a_bounce_keeps_its_null_sender(client, hop):
    assert client.send(mail(), b"<>").startswith(b"250")
    assert hop.messages[0].mail == b"MAIL FROM:<>"


@pytest.mark.parametrize(
    "path", [b"<a\rRSET@example.com>", b"<a\0@example.com>", b"<a@b> X=\x1b", b"<>", b""]
)
def test_control_characters_and_empty_recipients_never_reach_the_next_hop(client, hop, path):
    assert client.envelope(recipients=[path])[1].startswith(b"501")
    assert not [command for command in hop.commands if command.startswith(b"RCPT")]


def test_a_reply_never_echoes_control_characters(client):
    assert client.say(b"X\r250\x1b").decode().isprintable()


def test_pipelined_transactions_are_answered_in_order_even_after_a_half_close(client, hop):
    assert b"250-PIPELINING" in client.offers
    recipients = b"".join(b"RCPT TO:<r%d@example.com>\r\n" % number for number in range(300))
    transaction = b"MAIL FROM:<a@example.org>\r\n" + recipients + b"DATA\r\n" + dotted(mail())
    client.socket.sendall(transaction * 2 + b"QUIT\r\n")
    client.socket.shutdown(socket.SHUT_WR)
    codes = [reply[:3] for reply in iter(client.reply, b"")]
    assert codes == ([b"250"] * 301 + [b"354", b"250"]) * 2 + [b"221"]
    assert [len(message.rcpts) for message in hop.messages] == [300, 300]


def test_one_connection_carries_many_messages_over_one_to_the_next_hop(client, hop):
    assert {client.send(mail())[:3] for _ in range(50)} == {b"250"}
    assert (len(hop.messages), hop.connections) == (50, 1)


def test_commands_out_of_order_are_refused(start, dial, hop):
    client = dial(start(), hello=None)
    assert client.say(b"MAIL FROM:<a@example.org>").startswith(b"503")
    assert client.say(b"HELO old.example").startswith(b"250")
    assert [client.say(line)[:3] for line in (b"RCPT TO:<b@example.com>", b"DATA")] == [b"503"] * 2
    client.envelope()
    assert client.say(b"MAIL FROM:<a@example.org>").startswith(b"503")
    assert client.say(b"RSET").startswith(b"250")
    assert client.say(b"DATA").startswith(b"503")
    assert client.say(b"x" * 100_000).startswith(b"500")
    assert client.send(mail()).startswith(b"250")
    assert len(hop.messages) == 1


def test_a_message_without_its_final_dot_is_discarded(client, hop):
    client.envelope()
    client.say(b"DATA")
    client.socket.sendall(mail() + b"QUIT\r\n")
    client.close()
    wait_for(lambda: not hop.open)
    assert not hop.messages
    assert b"DATA" not in hop.commands


def test_250_waits_for_the_next_hop(client, hop):
    hop.answers["."] = STALL
    client.envelope()
    client.say(b"DATA")
    client.socket.sendall(dotted(mail()))
    wait_for(lambda: b"DATA" in hop.commands)
    client.socket.settimeout(0.1)
    with pytest.raises(TimeoutError):
        client.socket.recv(1)
    client.socket.settimeout(30)
    hop.release.set()
    assert client.reply() == b"250 2.0.0 queued"


def test_a_client_that_leaves_does_not_cut_a_delivery_short(start, dial, hop):
    running = start()
    client = dial(running)
    hop.answers["DATA"] = STALL
    client.envelope()
    client.say(b"DATA")
    client.socket.sendall(dotted(mail()))
    wait_for(lambda: b"DATA" in hop.commands)
    client.close()
    hop.release.set()
    assert wait_for(lambda: running.outcomes)[0].fate is Fate.PASSED
    assert without_verdict(hop.messages[0].content) == mail()


def test_a_maildir_gets_the_envelope_and_is_synced_before_the_250(start, dial, tmp_path, monkeypatch):
    synced, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (synced.append(os.fstat(file).st_ino), fsync(file)))
    client = dial(start({"next_hop": f"maildir:{tmp_path}/out"}))
    assert client.send(mail(), b"<>", [b"<b@example.com>", b"<c@example.com>"]).startswith(b"250")
    [path] = (tmp_path / "out/new").iterdir()
    assert synced[-2:] == [path.stat().st_ino, path.parent.stat().st_ino]
    [message] = mailbox.Maildir(tmp_path / "out")
    assert (message["Return-Path"], message.get_all("Delivered-To")) == (
        "<>",
        ["b@example.com", "c@example.com"],
    )
    assert path.read_bytes().endswith(mail())
    assert path.stat().st_mode & 0o077 == 0


def test_a_maildir_that_cannot_be_written_defers(start, dial, tmp_path):
    (tmp_path / "out").write_text("in the way")
    assert dial(start({"next_hop": f"maildir:{tmp_path}/out"})).send(mail()).startswith(b"451")


def test_an_unexpected_exception_defers_and_leaves_no_envelope_behind(client, hop, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr("mailfilter.frontends.services.stamp", lambda *_: {}["sécret"])
        assert client.send(mail()) == b"451 4.3.0 Local problem; try again later"
        patch.setattr("mailfilter.frontends.smtp.session.Transaction", None)
        assert client.say(b"MAIL FROM:<a@example.org>").startswith(b"451")
    assert "sécret" in caplog.text
    assert not client.say(b"RCPT TO:<c@example.com>").startswith(b"2")
    assert client.send(mail(), b"<new@example.org>", [b"<d@example.com>"]).startswith(b"250")
    assert [(each.mail, each.rcpts) for each in hop.messages] == [
        (b"MAIL FROM:<new@example.org>", [b"RCPT TO:<d@example.com>"])
    ]


def test_a_scan_that_raises_delivers_the_message_unscanned(start, dial, hop):
    assert dial(start(scan=lambda *_: 1 / 0)).send(mail(SPAM, b"X-Spam-Flag: YES\r\n")).startswith(b"250")
    first, second, _ = hop.messages[0].content.split(b"\r\n", 2)
    assert first.startswith(b"X-Mailfilter: unscanned; id=") and first.endswith(b"reason=error")
    assert second == b"X-Spam-Flag: YES"


def test_config_may_defer_unscanned_mail(start, dial, hop):
    client = dial(start(policy={"unscanned": "defer"}))
    assert [client.send(mail(score))[:3] for score in (None, HAM)] == [b"451", b"250"]
    assert len(hop.messages) == 1


def test_by_default_even_certain_spam_is_only_tagged(start, dial, hop):
    running = start()
    assert dial(running).send(mail(CERTAIN)).startswith(b"250")
    assert hop.messages[0].content.startswith(
        b"X-Spam-Flag: YES\r\nX-Spam-Status: Yes, score=10.0 required=5.0\r\n"
    )
    [outcome] = running.outcomes
    assert (outcome.decision.action, outcome.fate, outcome.detail) == ("tag", "passed", "250 2.0.0 queued")
    assert f"id={outcome.decision.id}".encode() in hop.messages[0].content


def test_commands_are_not_logged(client, caplog):
    caplog.set_level("DEBUG")
    assert client.say(b"BOGUS").startswith(b"500")
    assert client.send(mail()).startswith(b"250")
    assert not caplog.records
