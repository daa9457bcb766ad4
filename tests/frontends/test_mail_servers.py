"""Debian's Postfix and Dovecot, set up by the shipped snippets."""

import base64
import re
import smtplib
import subprocess

import dkim
import pytest

from mailfilter.delivery.quarantine import Quarantine
from tests.support.clients import Smtp, crlf
from tests.support.dovecot import Dovecot
from tests.support.frontends import CERTAIN, HAM, SPAM, mail
from tests.support.hops import wait_for
from tests.support.postfix import Postfix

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
    client, running, postfix = deploy(mode, hop, reject=0.99, quarantine=0.94, subject_tag="[SPAM]")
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
