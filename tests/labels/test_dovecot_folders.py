"""What teaches, and what does not, in the folders of a real Dovecot."""

import smtplib

import pytest

from mailfilter.admin.doctor import folders
from mailfilter.admin.doctor.account import Account
from tests.support.dovecot import Dovecot
from tests.support.mail import ham, spam

ANN = "ann@example.com"
OWN_RULE = """require "fileinto";
if anyof (header :contains "Subject" "lottery!", exists "X-Rspamd-Action") { fileinto "Junk"; }
"""


@pytest.fixture
def dovecot(site):
    with Dovecot() as server:
        (server.folder / "sieve/own.sieve").write_text(OWN_RULE)
        server.start(f"plugin {{\n  sieve_after = {server.folder}/sieve/own.sieve\n}}\n")
        glob = f"{server.folder}/home/*/Maildir/.Junk"
        site.configure(f'[learning]\njunk_folders = ["{glob}"]\nham_from_inbox_days = 0')
        yield server


def deliver(dovecot, *messages):
    with smtplib.LMTP("127.0.0.1", dovecot.lmtp_port) as agent:
        for raw in messages:
            agent.sendmail("sender@example.org", [ANN], raw)


def labels(site):
    site.scan()
    return sorted(row["label"] for row in site.rows("examples", "list"))


def test_what_a_rule_files_in_junk_teaches_nothing_until_it_is_rescued(site, dovecot):
    unmarked = spam(3).replace(b"Subject:", b"Subject: lottery!")
    deliver(dovecot, b"X-Spam-Flag: YES\r\n" + ham(1), b"X-Rspamd-Action: add header\r\n" + spam(2), unmarked)
    assert len(dovecot.messages(ANN, "Junk")) == 3
    assert labels(site) == []
    with dovecot.imap(ANN) as imap:
        imap.select("INBOX")
        imap.select("Junk")
        imap.store("1:3", "+FLAGS", r"\Flagged")
        assert labels(site) == []
        imap.xatom("MOVE", "1", "INBOX")
        assert labels(site) == ["ham"]
        imap.select("INBOX")
        imap.xatom("MOVE", "1", "Junk")
    assert labels(site) == ["spam"]


@pytest.mark.parametrize("meanwhile", ["nothing", "new mail and a flag", "the original is archived"])
def test_copying_to_junk_and_emptying_it_is_no_rescue(site, dovecot, meanwhile):
    deliver(dovecot, spam(1))
    with dovecot.imap(ANN) as imap:
        imap.select("INBOX")
        imap.copy("1", "Junk")
        assert labels(site) == ["spam"]
        if meanwhile == "new mail and a flag":
            deliver(dovecot, ham(1))
            imap.store("1", "+FLAGS", r"\Flagged")
        elif meanwhile == "the original is archived":
            imap.create("Archive")
            imap.xatom("MOVE", "1", "Archive")
        imap.select("Junk")
        assert labels(site) == ["spam"]
        imap.store("1", "+FLAGS", r"\Deleted")
        imap.expunge()
    assert labels(site) == ["spam"]


def test_moves_that_a_client_makes_as_a_copy_and_a_later_deletion_are_followed(site, dovecot):
    deliver(dovecot, ham(1))
    with dovecot.imap(ANN) as imap:
        for origin, target, label in (("INBOX", "Junk", "spam"), ("Junk", "INBOX", "ham")):
            imap.select(origin)
            imap.copy("1", target)
            site.scan()
            imap.store("1", "+FLAGS", r"\Deleted")
            imap.expunge()
            assert labels(site) == [label]


def test_mail_flagged_as_junk_in_the_inbox_is_not_ham(site, dovecot):
    deliver(dovecot, spam(1), spam(2), ham(3))
    with dovecot.imap(ANN) as imap:
        imap.select("Junk")
        imap.select("INBOX")
        imap.store("1", "+FLAGS", "$Junk")
        imap.store("1:3", "+FLAGS", r"\Seen")
        assert labels(site) == ["ham", "ham"]
        imap.store("2", "+FLAGS", "$Junk")
    assert (labels(site), site.label(ham(3))) == (["ham"], "ham")


def test_an_sdbox_junk_folder_is_reported_by_status_and_doctor(site):
    with Dovecot() as dovecot:
        deliver(dovecot.start("mail_location = sdbox:~/mail\n"), b"X-Spam-Flag: YES\r\n" + spam(1))
        site.configure(f'[learning]\njunk_folders = ["{dovecot.folder}/home/*/mail/mailboxes/Junk"]')
        site.scan()
        assert list(site.status()["skipped"]) == ["not-maildir"]
        (finding,) = folders.users(site.config, Account.of(site.state))
    assert (finding.status, "IMAPSieve" in finding.remedy) == ("fault", True)
