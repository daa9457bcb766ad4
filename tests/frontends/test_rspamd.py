"""Rspamd's protocol, with a real HTTP client, real rspamc and real Exim."""

import http.client
import json
import shutil
import subprocess
from contextlib import closing

import pytest

from mailfilter.delivery.quarantine import Quarantine
from mailfilter.frontends.rspamd import session
from tests.support.clients import connect, spamd
from tests.support.frontends import CERTAIN, HAM, SPAM, UNSURE, mail
from tests.support.hops import wait_for
from tests.support.servers import Server

try:
    from compression import zstd
except ImportError:
    from backports import zstd

SMTP = {"mode": "before-queue"}
POLICY = {"quarantine": 0.94, "reject": 0.99, "unscanned": "defer"}
ENVELOPE = [
    ("from", "<a@example.net>"),
    ("RCPT", "<b@example.com>"),
    ("Rcpt", "c@example.com"),
    ("IP", "192.0.2.7"),
    ("Helo", "helo.example"),
    ("Hostname", "mx.example.net"),
    ("Queue-Id", "Q1"),
]
EXIM = """
primary_hostname = mx.example.com
spool_directory = {folder}/spool
log_file_path = {folder}/%slog
keep_environment =
tls_advertise_hosts =
smtp_enforce_sync = false
spamd_address = 127.0.0.1 {port} variant=rspamd
acl_smtp_rcpt = accept
acl_smtp_data = scan
begin acl
scan:
  deny spam = nobody
       message = action=$spam_action score=$spam_score
  accept message = action=$spam_action score=$spam_score
"""


def post(running, path, body, headers=(), chunked=False):
    with closing(http.client.HTTPConnection(*running.rspamd, timeout=30)) as client:
        client.putrequest("POST", path)
        for name, value in (
            *headers,
            ("Transfer-Encoding", "chunked") if chunked else ("Content-Length", len(body)),
        ):
            client.putheader(name, value)
        client.endheaders(iter([body[:7], body[7:]]) if chunked else body, encode_chunked=chunked)
        response = client.getresponse()
        return response.status, json.loads(response.read())


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("score", "action", "recorded"),
    [
        (HAM, "no action", "deliver"),
        (UNSURE, "no action", "deliver"),
        (SPAM, "add header", "tag"),
        (CERTAIN, "reject", "reject"),
        (None, "soft reject", "defer"),
    ],
)
def test_each_action_has_its_word_and_nothing_is_held(start, score, action, recorded, chunked):
    running = start(SMTP, policy=POLICY)
    status, answer = post(running, "/checkv2", mail(score), ENVELOPE, chunked)
    assert (status, answer["action"]) == (200, action)
    assert (answer["score"] >= answer["required_score"]) == (recorded in ("tag", "reject"))
    assert ("smtp_message" in answer["messages"]) == ("reject" in action)
    assert all(symbol["name"] == name and "score" in symbol for name, symbol in answer["symbols"].items())
    decision = running.outcomes[0].decision
    assert (decision.action, decision.size) == (recorded, len(mail(score)))
    assert [held.rejected for held in Quarantine(running.config).entries()] == [True] * (score == CERTAIN)


def test_the_envelope_reaches_the_pipeline(start):
    running = start()
    post(running, "/checkv2", mail(), [*ENVELOPE, ("User", "ann")])
    known = running.outcomes[0].decision.envelope
    assert (known.client, known.client_name, known.helo) == ("192.0.2.7", "mx.example.net", "helo.example")
    assert (known.sender, known.recipients) == ("a@example.net", ("b@example.com", "c@example.com"))
    assert (known.queue_id, known.user, known.outbound) == ("Q1", "ann", True)


def test_our_headers_replace_forged_ones_and_the_subject_is_one_line(start):
    running = start(policy={"subject_tag": "[SPAM]"})
    content = mail(SPAM, b"x-spam-flag: NO\r\n", subject=b"Subject: Two\r\n lines\r\n")
    answer = post(running, "/checkv2", content)[1]
    assert (answer["action"], answer["subject"]) == ("rewrite subject", "[SPAM] Two lines")
    assert answer["milter"]["remove_headers"] == {"x-spam-flag": 0}
    assert answer["milter"]["add_headers"]["X-Spam-Flag"] == "YES"


def test_shadow_mode_gives_nothing_away(start):
    answer = post(start(SMTP, policy=POLICY | {"shadow": True}), "/checkv2", mail(CERTAIN))[1]
    assert (answer["action"], answer["score"], answer["milter"]["add_headers"]) == ("no action", 0, {})


@pytest.mark.parametrize(
    ("body", "headers", "chunked", "action"),
    [
        (mail(body=b"x" * 200_000), [], False, "reject"),
        (mail(body=b"x" * 200_000), [], True, "reject"),
        (zstd.compress(bytes(50_000_000)), [("Compression", "zstd")], False, "reject"),
        (zstd.compress(mail())[:-5], [("Compression", "zstd")], False, "soft reject"),
        (b"not zstd", [("Content-Encoding", "zstd")], False, "soft reject"),
    ],
    ids=["large", "large in chunks", "bomb", "cut short", "damaged"],
)
def test_a_limit_or_a_fault_never_lets_mail_pass_unscanned(start, body, headers, chunked, action):
    running = start(limits={"message_bytes": 100_000})
    status, answer = post(running, "/checkv2", body, headers, chunked)
    assert (status, answer["action"]) == (200, action)
    assert not running.outcomes


def test_mail_for_more_recipients_than_the_limit_is_tagged_at_most_and_not_deferred_for_ever(start):
    running = start(SMTP, policy=POLICY, limits={"recipients": 1})
    actions = [post(running, "/checkv2", mail(score), ENVELOPE)[1]["action"] for score in (HAM, CERTAIN)]
    assert actions == ["no action", "add header"]


@pytest.mark.parametrize("chunked", [False, True])
def test_the_message_of_a_client_that_offers_http2_is_scanned(start, chunked):
    running, offer = start(), [("Connection", "Upgrade, HTTP2-Settings"), ("Upgrade", "h2c")]
    assert post(running, "/checkv2", mail(SPAM), ENVELOPE + offer, chunked)[1]["action"] == "add header"
    decision = running.outcomes[0].decision
    assert (decision.size, decision.envelope.queue_id) == (len(mail(SPAM)), "Q1")


def test_a_message_that_is_not_framed_properly_does_not_pass_for_an_empty_one(start):
    running, line = start(), b"POST /checkv2 HTTP/1.1\r\n"
    assert b"no Content-Length" in spamd(running.rspamd, line + b"\r\n" + mail(SPAM))
    endless = line + b"Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\nX: " + b"x" * 2_000_000
    assert b"too long" in spamd(running.rspamd, endless)
    assert not running.outcomes


def test_what_is_no_request_is_refused(start):
    running = start()
    assert spamd(running.rspamd, b"EHLO x\r\n").startswith(b"HTTP/1.1 400")
    assert spamd(running.rspamd, b"GET / HTTP/1.1\r\nX: " + b"x" * 600_000).startswith(b"HTTP/1.1 431")
    assert b"soft reject" in spamd(
        running.rspamd, b"POST /checkv2 HTTP/1.1\r\nContent-Length: 9\r\n\r\nshort"
    )
    assert post(running, "/fuzzyadd", mail())[0] == 404
    assert spamd(running.rspamd, b"GET /ping HTTP/1.1\r\n\r\n").endswith(b"pong\r\n")


def test_a_stranger_is_not_served(start):
    running = start(rspamd={"peers": ["192.0.2.1"]})
    with connect(running.rspamd) as connection:
        assert b"soft reject" in connection.makefile("rb").read()


def test_a_client_that_waits_for_leave_to_send_gets_it(start):
    with connect(start().rspamd) as connection:
        connection.sendall(b"POST /checkv2 HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 100")


def test_learning_needs_the_password_or_a_listed_peer(start, monkeypatch):
    monkeypatch.setattr(session, "WRONG_PASSWORD_SECONDS", 0)
    closed, guarded = start(), start(rspamd={"password": "open sesame"})
    for running, password in ((closed, ""), (closed, "open sesame"), (guarded, ""), (guarded, "open")):
        assert post(running, "/learnspam", mail(), [("Password", password)])[0] == 403
        assert not running.lessons
    assert post(guarded, "/learnham?password=open%20sesame", mail()) == (200, {"success": True})
    assert guarded.lessons == [(mail(), "ham", "rspamd")]


def test_a_users_move_is_not_taken_for_the_administrators(start):
    running = start(rspamd={"learn_peers": ["127.0.0.1"]})
    delivered = mail(headers=b"Delivered-To: Ann+x@example.com\r\n")
    post(running, "/learnspam", delivered)
    post(running, "/learnspam", delivered, [("Deliver-To", "bob")])
    assert [source for *_, source in running.lessons] == ["user:ann@example.com", "user:bob"]


@pytest.mark.skipif(not shutil.which("rspamc"), reason="needs rspamc")
def test_real_rspamc(start):
    running = start(rspamd={"password": "sesame"})

    def rspamc(*arguments, content):
        command = ["rspamc", "-h", "{}:{}".format(*running.rspamd), *arguments]
        return subprocess.run(command, input=content, capture_output=True, timeout=60).stdout.decode()

    large = mail(SPAM, body=b"A line of text.\r\n" * 100_000)
    said = rspamc("-i", "192.0.2.7", "-r", "b@example.com", content=large)
    assert "Action: add header" in said and "Spam: true" in said and "MAILFILTER_SPAM" in said
    decision = running.outcomes[0].decision
    assert (decision.size, decision.envelope.client) == (len(large), "192.0.2.7")
    assert "Action: no action" in rspamc(content=mail(HAM))
    assert "success = true" not in rspamc("learn_spam", content=mail())
    assert "success = true" in rspamc("-P", "sesame", "learn_spam", content=mail())
    assert running.lessons == [(mail(), "spam", "rspamd")]


@pytest.mark.parametrize(
    ("score", "reply"),
    [(HAM, "250 action=no action score=0.1"), (SPAM, "550 action=add header score=7.5"), (1 / 3, "451")],
)
def test_real_exim(start, cleanup, score, reply):
    running = start(limits={"message_bytes": 100_000})
    exim = cleanup(Server("exim4"))
    shutil.chown(exim.folder, "Debian-exim")
    (exim.folder / "conf").write_text(EXIM.format(folder=exim.folder, port=running.rspamd[1]))
    dialogue = b"EHLO helo.example\r\nMAIL FROM:<a@example.net>\r\n"
    dialogue += b"RCPT TO:<b@example.com>\r\nRCPT TO:<c@example.com>\r\n"
    dialogue += (
        b"DATA\r\n" + mail(score, body=b"Hello.\r\n" * (20_000 if reply == "451" else 1)) + b".\r\nQUIT\r\n"
    )
    # -bh plays a session with that client, runs the ACLs for real, and delivers nothing.
    command = [exim.program, "-C", exim.folder / "conf", "-bh", "192.0.2.7"]
    done = subprocess.run(command, input=dialogue, capture_output=True, timeout=60)
    assert f"\n{reply}" in done.stdout.decode(), done.stderr.decode()
    if reply != "451":
        known = wait_for(lambda: running.outcomes)[0].decision.envelope
        assert (known.client, known.helo, known.sender) == ("192.0.2.7", "helo.example", "a@example.net")
        assert known.recipients == ("b@example.com", "c@example.com") and known.queue_id and not known.user
