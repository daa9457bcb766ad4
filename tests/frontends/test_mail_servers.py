"""Debian's Postfix and Dovecot, set up by the shipped snippets."""

import base64
import re
import smtplib
import subprocess

import dkim
import pytest

from mailfilter.delivery.quarantine import Quarantine
from tests.support.clients import Smtp, crlf
from tests.support.daemon import Daemon
from tests.support.dovecot import Dovecot
from tests.support.frontends import CERTAIN, HAM, SPAM, mail
from tests.support.hops import Hop, wait_for
from tests.support.opendkim import OpenDkim
from tests.support.postfix import Postfix
from tests.support.servers import SHIPPED

SNIPPETS = {
    "before-queue": ["before-queue.master.cf", "reinjection.master.cf"],
    "after-queue": ["after-queue.master.cf", "reinjection.master.cf"],
    "milter": ["milter.main.cf", "reinjection.master.cf"],
    "lmtp": ["lmtp.main.cf"],
    "mx": ["behind-mx.master.cf"],
}
CLIENT = "127.0.0.9"
ANN, BOB = "ann@example.com", "bob@example.com"
FORGED = b"X-Spam-Flag: NO\r\nX-Mailfilter: ham\r\nx-spam-flag: NO\r\nX-Spam-Status: No,\r\n\tforged\r\n"


@pytest.fixture
def dovecot(cleanup):
    return cleanup(Dovecot()).start()


@pytest.fixture
def deploy(cleanup, start):
    """Starts Postfix and the filter in a mode. Returns a client of port 25, the filter and Postfix."""

    def deploy(mode, store, **policy):
        postfix = cleanup(Postfix())
        smtp = {
            "milter": {"mode": "before-queue"},
            "lmtp": {"mode": "after-queue", "next_hop": store.url},
            "mx": {"mode": "mx", "domains": ["example.com"], "peers": []},
        }.get(mode, {"mode": mode})
        running = start({"next_hop": postfix.url, **smtp}, policy=policy)
        cleanup(postfix).start(SNIPPETS[mode], running, store.url)  # so that it stops before the filter
        address = running.smtp if mode == "mx" else postfix.address
        return cleanup(smtplib.SMTP(*address, "client.example", 30, (CLIENT, 0))), running, postfix

    return deploy


@pytest.fixture(scope="module")
def signer():
    """Signs a message, and verifies one without a look-up."""
    key = subprocess.check_output(["openssl", "genrsa", "-traditional", "1024"])
    public = subprocess.check_output(["openssl", "pkey", "-pubout", "-outform", "DER"], input=key)
    record = b"v=DKIM1; p=" + base64.b64encode(public)
    return (
        lambda raw: dkim.sign(raw, b"test", b"example.org", key, canonicalize=(b"simple", b"simple")) + raw,
        lambda raw: dkim.verify(crlf(raw), dnsfunc=lambda name, timeout: record),
    )


@pytest.mark.parametrize("mode", SNIPPETS)
def test_ham_reaches_the_inbox_and_spam_junk_with_signatures_intact(mode, deploy, dovecot, signer):
    sign, verify = signer
    client, running, _ = deploy(mode, dovecot)
    body = ".a dot\r\nGrüße  \r\n".encode()
    for score in (HAM, SPAM):
        content = FORGED + sign(mail(score, b"To:  two spaces,\r\n\tfolded <ann@example.com>\r\n", body))
        client.sendmail(
            "ann@example.org", [ANN, BOB], content, ["BODY=8BITMIME", "ENVID=e"], ["NOTIFY=FAILURE"]
        )
    for user in (ANN, BOB):
        [ham] = wait_for(lambda: dovecot.messages(user))  # noqa: B023
        [spam] = wait_for(lambda: dovecot.messages(user, "Junk"))  # noqa: B023
        assert re.findall(rb"(?im)^x-(?:spam-\w+|mailfilter): (\w+)", ham) == [b"No", b"ham"]
        assert re.findall(rb"(?im)^x-(?:spam-\w+|mailfilter): (\w+)", spam) == [b"YES", b"Yes", b"spam"]
        assert verify(ham) and verify(spam)
        assert not verify(ham + b"tampered\n")
    wait_for(lambda: len(running.outcomes) == 2)
    assert [outcome.decision.envelope.client for outcome in running.outcomes] == [CLIENT] * 2


@pytest.mark.parametrize("mode", ["before-queue", "milter", "mx"])
def test_before_the_queue_a_rejection_reaches_the_sender(mode, deploy, hop):
    client, running, postfix = deploy(
        mode, hop, reject=0.99, quarantine=0.94, subject_tag="[SPAM]", own_domains=["ours.test"]
    )
    with pytest.raises(smtplib.SMTPDataError) as refusal:
        client.sendmail("a@example.org", [ANN], mail(CERTAIN))
    assert refusal.value.smtp_code == 550
    assert Quarantine(running.config).find(refusal.value.smtp_error.rpartition(b"id=")[2].decode()).rejected
    client.sendmail("a@example.org", [ANN], mail(SPAM))
    assert [held.rejected for held in Quarantine(running.config).entries()] == [True, False]
    client.sendmail("<>", [ANN], mail(0.91))
    client.sendmail("<>", [ANN], mail(0.91, subject=b""))
    wait_for(lambda: len(hop.messages) == 2)
    subjects = {re.search(rb"Subject:.*\n", message.content)[0] for message in hop.messages}
    assert subjects == {b"Subject: [SPAM] Greetings\r\n", b"Subject: [SPAM]\r\n"}
    assert f"client=unknown[{CLIENT}]" in postfix.log(), "Postfix knows the real client"


@pytest.mark.parametrize("mode", ["after-queue", "lmtp"])
def test_after_the_queue_spam_is_never_rejected(mode, deploy, dovecot):
    client, _, postfix = deploy(mode, dovecot, reject=0.99)
    client.sendmail("a@example.org", [ANN], mail(CERTAIN))
    wait_for(lambda: dovecot.messages(ANN, "Junk"))
    assert "status=bounced" not in postfix.log()


def test_three_lmtp_recipients_each_get_their_own_result(cleanup, start, dovecot):
    client = cleanup(Smtp(start({"next_hop": dovecot.url}).smtp, hello=b"LHLO mx.example.com"))
    recipients = [
        b"<full@example.com>",
        b"<unknown@example.com>",
        b"<ann@example.com> ORCPT=rfc822;ann@example.com",
    ]
    answers = client.envelope(b"<a@example.org> SIZE=100 SMTPUTF8 RET=HDRS AUTH=<>", recipients)
    assert [answer[:3] for answer in answers] == [b"250", b"250", b"550", b"250"]
    assert client.data(mail()).startswith(b"552 5.2.2 <full@example.com>")
    assert client.reply().startswith(b"250 2.0.0 <ann@example.com>")
    assert (len(dovecot.messages(ANN)), dovecot.messages("full@example.com")) == (1, [])


def test_fifty_lmtp_recipients_are_served_in_one_queue_run_and_a_full_mailbox_alone_fails(
    cleanup, start, dovecot
):
    postfix, store = cleanup(Postfix()), cleanup(Hop(lmtp=True))
    running = start({"next_hop": store.url, "mode": "after-queue"})
    postfix.start(SNIPPETS["after-queue"], running, store.url)
    with smtplib.SMTP(*postfix.address, "client.example") as client:
        client.sendmail("a@example.org", [f"user{n}@example.com" for n in range(50)], mail())
    assert len(wait_for(lambda: store.messages)[0].rcpts) == 50

    client = cleanup(smtplib.SMTP(*start({"next_hop": dovecot.url}).smtp, "client.example"))
    with pytest.raises(smtplib.SMTPDataError, match="451"):
        client.sendmail("a@example.org", [ANN, "full@example.com", BOB], mail())
    assert list(client.sendmail("a@example.org", [ANN, "full@example.com", BOB], mail())) == [
        "full@example.com"
    ]
    with pytest.raises(smtplib.SMTPDataError, match="552"):
        client.sendmail("a@example.org", ["full@example.com"], mail())
    assert [len(dovecot.messages(user)) for user in (ANN, BOB)] == [1, 1]


@pytest.mark.parametrize("between", [[], [b"RSET"], [b"EHLO other.example"]], ids=str)
def test_as_the_mx_postfixs_limit_on_unknown_recipients_holds(cleanup, start, hop, between):
    postfix = cleanup(Postfix())
    running = start({"next_hop": postfix.url, "mode": "mx", "domains": ["example.com"], "peers": []})
    limits = (
        f"virtual_mailbox_maps = inline:{{{ANN}=a}}\nsmtpd_hard_error_limit = 3\nsmtpd_error_sleep_time = 0\n"
    )
    postfix.start(SNIPPETS["mx"], running, hop.url, limits)
    client, codes = cleanup(Smtp(running.smtp)), []
    for number in range(4):
        if between or not number:
            codes += [client.say(line)[:3] for line in (*between, b"MAIL FROM:<a@example.org>")]
        if b"421" not in codes:
            codes.append(client.say(b"RCPT TO:<guess%d@example.com>" % number)[:3])
    assert [code for code in codes if code != b"250"] == [b"550"] * 3 + [b"421"]
    assert client.reply() == b""

    client = cleanup(Smtp(running.smtp))
    assert client.envelope(recipients=[b"<typo@example.com>"])[-1].startswith(b"550")
    client.say(b"RSET")
    for _ in range(2):
        assert client.send(mail(), recipients=[b"<ann@example.com>"]).startswith(b"250")


def test_the_milter_snippet_keeps_the_milters_that_are_there(cleanup, start, hop):
    postfix, running, signer = cleanup(Postfix()), start(), cleanup(OpenDkim()).start_signing("example.org")
    existing = f"smtpd_milters = inet:127.0.0.1:{signer.port}\nnon_smtpd_milters = $smtpd_milters\n"
    postfix.start(SNIPPETS["milter"], running, hop.url, existing=existing)
    for address in (postfix.address, ("127.0.0.1", postfix.back_port)):
        with smtplib.SMTP(*address, "client.example") as client:
            client.sendmail("a@example.org", [ANN], mail())
    wait_for(lambda: len(hop.messages) == 2)
    found = {(signer.has_signed(each.content), b"X-Mailfilter:" in each.content) for each in hop.messages}
    assert found == {(True, True), (False, False)}, "the port for released mail runs no milter"
    local = subprocess.check_output(
        [postfix.program, "-c", postfix.folder / "etc", "-xh", "non_smtpd_milters"]
    )
    assert local.decode().split() == [f"inet:127.0.0.1:{signer.port}"]


def test_a_chrooted_postfix_reaches_a_unix_milter_where_the_drop_in_puts_it(cleanup, start, hop):
    postfix = cleanup(Postfix())
    drop_in = (SHIPPED.parent / "systemd/mailfilter.service.d/postfix-socket.conf").read_text()
    drop_in = drop_in.replace("/var/spool/postfix", f"{postfix.folder}/queue").replace("-o mailfilter", "")
    subprocess.run(re.search(r"install -d .*", drop_in)[0].split(), check=True)
    listen, named = re.findall(r'unix:[^"\s]+', drop_in)
    with Daemon(postfix.folder / "daemon", "--milter", listen):
        postfix.chroot = True
        postfix.start([], start(), hop.url, f"smtpd_milters = {named}\n")
        with smtplib.SMTP(*postfix.address, "client.example") as client:
            client.sendmail("a@example.org", [ANN], mail())
    assert b"X-Mailfilter:" in wait_for(lambda: hop.messages)[0].content
