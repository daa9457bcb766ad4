import re
import shutil
import subprocess
import zlib

import pytest

from tests.support.clients import connect, spamd, spamd_request
from tests.support.frontends import HAM, SPAM, UNSURE, mail
from tests.support.hops import without_verdict

ZLIB = b"Compress: zlib\r\n"
TEACHERS = {"tell_peers": ["127.0.0.1"]}


def spamc(running, content, *options):
    if not shutil.which("spamc"):
        pytest.skip("needs spamc")
    command = ["spamc", "-F", "/dev/null", "-x", "-d", "127.0.0.1", "-p", str(running.spamd[1]), *options]
    done = subprocess.run(command, input=content, capture_output=True, timeout=30)
    return done.returncode, done.stdout


def test_spamc_checks_and_reports(start):
    running = start()
    assert spamc(running, b"", "-K")[0] == 0
    assert spamc(running, mail(SPAM), "-c") == (1, b"7.5/5.0\n")
    assert spamc(running, mail(UNSURE), "-c") == (0, b"3.9/5.0\n")
    assert spamc(running, mail(HAM), "-R")[1].startswith(
        b"0.1/5.0\nmailfilter: ham; score=0.010000; votes=one:"
    )
    assert spamc(running, mail(HAM), "-r")[1] == b""
    assert b"mailfilter: spam" in spamc(running, mail(SPAM), "-r")[1]
    assert spamc(running, mail(SPAM), "-y")[1] == b"MAILFILTER_SPAM"


@pytest.mark.parametrize("options", [[], ["--headers"]], ids=str)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"], ids=repr)
@pytest.mark.parametrize("lines", [1, 600_000])
def test_spamc_filters(start, options, line_end, lines):
    content = (b"From ann Mon Jan  1 00:00:00 2001\r\n" + mail(SPAM, body=b"Hello\r\n" * lines)).replace(
        b"\r\n", line_end
    )
    code, output = spamc(start(), content, "-s", "9000000", *options)
    assert code == 0
    assert output.split(b"\n")[1] + b"\n" == b"X-Spam-Flag: YES" + line_end
    assert without_verdict(output) == content


@pytest.mark.parametrize(
    "content",
    [
        b"Subject: a\n\r\nfirst\n\nsecond\n",
        b"Subject: a\r\n\nfirst\r\n\r\nsecond\n",
        b"\nfirst\n\nsecond\n",
        b"\r\nfirst\r\n\r\nsecond\r\n",
        b"\n\nfirst\n",
        b"no header\n" * 200_000 + b"\nlast\n",
    ],
    ids=lambda content: repr(content[:16]),
)
def test_spamc_loses_no_text_when_it_joins_our_header_to_its_body(start, content):
    output = spamc(start(), content, "--headers", "-s", "9000000")[1]
    assert output.startswith(b"X-Mailfilter: ")
    assert without_verdict(output) == content


def test_a_compressed_message_is_answered_in_plain(start):
    content = mail(SPAM, body=b"Hello\r\n" * 600_000)
    response = spamd(start().spamd, spamd_request(b"PROCESS", zlib.compress(content), ZLIB))
    assert without_verdict(response.partition(b"\r\n\r\n")[2]) == content


def test_spamc_teaches(start):
    running = start(spamd=TEACHERS)
    for label, user in [("spam", "root"), ("ham", "Ann+x@example.com"), ("forget", "ann")]:
        assert spamc(running, mail(), "-L", label, "-u", user) == (0, b"Message successfully un/learned\n")
    assert running.lessons == [
        (mail(), "spam", "spamd"),
        (mail(), "ham", "user:ann@example.com"),
        (mail(), "forget", "user:ann"),
    ]


def test_by_default_nobody_may_teach(start):
    running = start()
    assert spamc(running, mail(), "-L", "spam")[0] != 0
    request = spamd_request(b"TELL", mail(), b"Message-class: spam\r\nSet: local\r\n")
    assert spamd(running.spamd, request).startswith(b"SPAMD/1.1 77 ")
    assert not running.lessons


@pytest.mark.parametrize(
    ("score", "line"), [(0.8999, b"False ; 4.9"), (0.9, b"True ; 5.0"), (None, b"False ; 0.0")]
)
def test_exim_gets_no_length_and_a_score_that_agrees_with_the_verdict(start, score, line):
    request = spamd_request(b"REPORT", mail(score), b"User: nobody\r\n").replace(b"/1.5", b"/1.2")
    assert spamd(start().spamd, request).startswith(
        b"SPAMD/1.1 0 EX_OK\r\nSpam: %s / 5.0\r\n\r\nmailfilter: " % line
    )


def test_haraka_sends_no_length_and_names_the_recipient(start):
    running = start(policy={"recipients": {"strict@example.com": {"spam": 0.6}}})
    request = (
        b"HEADERS SPAMC/1.4\r\nUser: strict@example.com\r\n\r\nX-Envelope-From: a@example.org\r\n"
        + mail(UNSURE)
    )
    head, _, body = spamd(running.spamd, request).partition(b"\r\n\r\n")
    assert re.fullmatch(
        rb"SPAMD/1.1 0 EX_OK\r\nContent-length: %d\r\nSpam: True ; 6\.\d / 5\.0" % len(body), head
    )
    assert body.startswith(b"X-Spam-Flag: YES\r\n") and body.endswith(b"X-Score: 0.7\r\n\r\n")


def test_the_answer_does_not_wait_for_a_half_close(start):
    with connect(start().spamd) as connection:
        for byte in spamd_request(b"CHECK", mail(SPAM)):
            connection.sendall(bytes([byte]))
        assert b"Spam: True" in connection.makefile("rb").read()


def test_shadow_mode_reports_no_spam_and_unscanned_mail_may_be_deferred(start):
    assert b"Spam: False ; 0.0" in spamd(
        start(policy={"shadow": True}).spamd, spamd_request(b"CHECK", mail(SPAM))
    )
    assert b" 75 " in spamd(start(policy={"unscanned": "defer"}).spamd, spamd_request(b"CHECK", mail(None)))


BAD_REQUESTS = {
    "unknown command": (b"GET / HTTP/1.0\r\n\r\n", 76),
    "bad length": (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
    "short body": (spamd_request(b"CHECK", mail())[:-1], 76),
    "endless head": (b"CHECK SPAMC/1.5\r\n" + b"x" * 1_000_000, 76),
    "no lesson": (spamd_request(b"TELL", mail(), b"Set: remote\r\n"), 76),
    "declared too large": (b"CHECK SPAMC/1.5\r\nContent-length: 100001\r\n\r\n", 65),
    "too large": (b"CHECK SPAMC/1.5\r\n\r\n" + b"x" * 3_000_000, 65),
    "too large once inflated": (spamd_request(b"CHECK", zlib.compress(bytes(20_000_000)), ZLIB), 65),
    "not zlib": (spamd_request(b"CHECK", mail(), ZLIB), 65),
    "zlib cut short": (spamd_request(b"CHECK", zlib.compress(mail())[:-5], ZLIB), 65),
}


@pytest.mark.parametrize(("request_", "code"), BAD_REQUESTS.values(), ids=BAD_REQUESTS)
def test_a_bad_request_is_told_why(start, request_, code):
    running = start(spamd=TEACHERS, limits={"message_bytes": 100_000})
    assert re.fullmatch(rb"SPAMD/1.1 %d EX_\w+: [ -~]+\r\n" % code, spamd(running.spamd, request_))
    assert not running.outcomes
