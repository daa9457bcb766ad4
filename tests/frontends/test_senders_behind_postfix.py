"""Senders, rules and outbound mail, with the real daemon, Postfix and DNS server."""

import json
import re
import smtplib
import time
from contextlib import ExitStack, closing
from email import message_from_bytes
from email.utils import formatdate
from itertools import count

import pytest

from mailfilter.policy.ruling import GTUBE
from tests.support.daemon import ANY_PORT, Daemon
from tests.support.dns import Dns, SigningKey, txt
from tests.support.hops import Hop
from tests.support.mail import ham, spam
from tests.support.office import ANN, BOB, DAY, letter, zipped
from tests.support.postfix import Postfix

HOSTS = {"example.com": 1, "bank.example": 2, "northwind.example": 3, "lists.example": 4, "shop.example": 5}
STRANGER, FORWARDER, OFFICE, HOME = "203.0.113.9", "198.51.100.1", "198.51.100.2", "203.0.113.77"
SNIPPETS = {"milter": ["milter.main.cf"], "proxy": ["before-queue.master.cf", "reinjection.master.cf"]}
POSTFIX = """
smtpd_authorized_xclient_hosts = 127.0.0.1
smtpd_sasl_authenticated_header = yes
virtual_mailbox_domains = example.com northwind.example lists.example plain.example
"""
CONFIG = f"""
smtp.mode = "before-queue"
dns.resolvers = ["%s"]
learning.enabled = false
[policy]
quarantine = 1.0
own_domains = ["example.com"]
own_people = ["Dana Whitfield <dana@example.com>"]
own_networks = ["{OFFICE}"]
forwarders = ["{FORWARDER}"]
outbound = {{ spam_per_hour = 2, recipients_per_hour = 20, compromised = "defer" }}
rules = [
    {{ name = "macros", attachment_name = ["*.docm"], action = "quarantine" }},
    {{ name = "payroll", headers = {{ subject = "*salaries*" }}, outbound = true, action = "reject" }},
]
"""
CLERK, OMAR, NAMESAKE = "clerk@bank.example", "omar@northwind.example", "dana@plain.example"
INES, MILL = "ines@mill.example", "192.0.2.6"
LIST = {"list_id": "<dev.lists.example>", "list_post": "<mailto:dev@lists.example>"}
GOOD_TEXT, SPAM_TEXT = (
    message_from_bytes(each).get_payload(decode=True).decode() for each in (ham(900), spam(900))
)


class Site:
    def __init__(self, daemon, postfix, hop):
        self.daemon, self._postfix, self._hop, self._numbers = daemon, postfix, hop, count()

    # XCLIENT lets one connection on loopback stand for any client and login.
    def submit(
        self, author, client=None, to=(ANN,), sender=None, login=None, key=None, text=GOOD_TEXT, **headers
    ):
        """Returns the log's entry, with the `reply` and the message as `delivered`."""
        sender = author.rpartition("<")[2].rstrip(">") if sender is None else sender
        client = client or f"192.0.2.{HOSTS[sender.partition('@')[2]]}"
        message_id = f"<{next(self._numbers)}@{client}>"
        raw = letter(author, to[0], text=text, message_id=message_id, **headers)
        with smtplib.SMTP(*self._postfix.address, "client.example", 60) as smtp:
            smtp.ehlo()
            assert (
                smtp.docmd(f"XCLIENT ADDR={client} NAME=[UNAVAILABLE]" + f" LOGIN={login}" * bool(login))[0]
                == 220
            )
            smtp.ehlo()
            try:
                reply = smtp.sendmail(sender, to, key.sign(raw) if key else raw) or 250
            except smtplib.SMTPDataError as error:
                reply = error.smtp_code
        (entry,) = self.daemon.wait_for(lambda: self.daemon.events("message", message_id=message_id))
        if entry["outcome"] == "passed":
            own = f"Message-Id: {message_id}".encode()
            found = self.daemon.wait_for(
                lambda: [each.content for each in self._hop.messages if own in each.content]
            )
            entry["delivered"] = found[0]
        return entry | {"reply": reply}

    def junked(self, *arguments, **options):
        """The reason, if it arrives marked as spam."""
        entry = self.submit(*arguments, **options)
        return entry["reason"] if b"X-Spam-Flag: YES" in entry["delivered"] else None

    def explained(self, *arguments, **options):
        wanted = self.submit(*arguments, **options)["id"]
        self.daemon.wait_for(lambda: wanted in self.daemon.ask("history", "--json"), "the record")
        return self.daemon.ask("explain", wanted)


@pytest.fixture(scope="module", params=SNIPPETS)
def site(request, tmp_path_factory, model):
    records = [SigningKey("shop.example").record, txt("mill.example", f"v=spf1 ip4:{MILL} ~all")]
    for domain, host in HOSTS.items():
        records += [
            txt(domain, f"v=spf1 ip4:192.0.2.{host} -all"),
            txt(f"_dmarc.{domain}", "v=DMARC1; p=reject"),
        ]
    with ExitStack() as stack:
        dns, postfix, hop = (stack.enter_context(closing(each())) for each in (Dns, Postfix, Hop))
        flags = "--milter", ANY_PORT, "--next-hop", postfix.url
        daemon = Daemon(
            tmp_path_factory.mktemp("senders"), *flags, config=CONFIG % dns.start(records).address
        )
        stack.enter_context(daemon.install(model))
        stack.enter_context(closing(postfix)).start(
            SNIPPETS[request.param], daemon.listeners, hop.url, POSTFIX
        )
        site = Site(daemon, postfix, hop)
        site.sent = site.submit(ANN, HOME, (OMAR, NAMESAKE, "dev@lists.example"), login="ann")
        daemon.wait_for(
            lambda: not site.junked(f"Dana Whitfield <{NAMESAKE}>", STRANGER), "the namesake to pass"
        )
        yield site


def test_forgery_impersonation_and_hidden_programs_are_junked(site):
    assert site.junked(CLERK, STRANGER) == "dmarc-fail"
    assert site.junked("dana@example.com", STRANGER) == "forged-own-domain"
    assert site.junked("Dana Whitfield <ceo@shop.example>") == "impersonation"
    for file in ("notes.pdf.exe", b"x"), ("order.zip", zipped("order.js")):
        assert site.junked("x@shop.example", files=[file]) == "disguised-program"
    assert site.daemon.metric("adjustments_total", name="disguised-program") == 2


def test_good_mail_that_resembles_those_is_not(site):
    tracked = GOOD_TEXT + "\nhttps://click.tracker.example/r?u=www.shop.example\n"
    signed = {"key": SigningKey("shop.example"), "list_unsubscribe": "<https://tracker.example/u>"}
    assert not site.junked(CLERK)
    assert not site.junked(CLERK, FORWARDER)
    assert not site.junked("news@shop.example", STRANGER, sender="b@tracker.example", text=tracked, **signed)
    assert not site.junked(CLERK, sender="dev-bounces@lists.example", **LIST)
    assert site.junked(CLERK, to=(BOB,), sender="dev-bounces@lists.example", **LIST) == "dmarc-fail"
    assert not site.junked("someone@plain.example", STRANGER)
    assert not site.junked("root@example.com", "127.0.0.1")


def test_correspondents_and_replies_are_never_junked_by_the_vote(site):
    spammy = {"text": SPAM_TEXT, "subject": message_from_bytes(spam(900))["subject"]}
    assert (
        site.junked(OMAR, to=(BOB,), **spammy) == site.junked(NAMESAKE, STRANGER, (BOB,), **spammy) == "vote"
    )
    assert not site.junked(OMAR, **spammy)
    assert not site.junked(NAMESAKE, STRANGER, in_reply_to=site.sent["message_id"], **spammy)


def test_evidence_is_explained_in_sentences(site):
    assert "nortwind.example looks like northwind.example" in site.explained(
        "omar@nortwind.example", STRANGER
    )
    report = "Final-Recipient: rfc822; x@far.example\n\nMessage-ID: <never@example.com>\n"
    assert "never sent through us" in site.explained(
        "MAILER-DAEMON@far.example", STRANGER, sender="", text=report
    )


def test_what_old_mailboxes_teach_is_evidence(site, tmp_path):
    """A domain that has no DMARC policy, and whose mail our own verifier has passed for weeks."""
    verifier = re.search(rb"Authentication-Results: ([^;]+);", site.submit(CLERK)["delivered"])[1].decode()
    for folder in ("inbox", "sent"):
        (tmp_path / folder).mkdir()
    for days in (60, 50, 40, 30, 20):
        passed = f"{verifier}; dkim=pass header.d=mill.example"
        raw = letter(INES, authentication_results=passed, date=formatdate(time.time() - days * DAY))
        (tmp_path / "inbox" / f"{days}.eml").write_bytes(raw)
    (tmp_path / "sent" / "1.eml").write_bytes(letter(ANN, "Rui Costa <rui@plain.example>"))
    site.daemon.ask("reputation", "seed", tmp_path / "inbox", tmp_path / "sent")

    def shows(words, *arguments):
        return site.daemon.wait_for(lambda: words in site.explained(*arguments), words)

    assert shows("knows the sender's name from rui@plain.example", "Rui Costa <rc@far.example>", STRANGER)
    assert shows(f"{INES} has sent authenticated mail here for", INES, MILL)
    assert shows("mill.example has always passed SPF or DKIM here", INES, STRANGER)


def test_history_knows_the_queue_id_that_postfix_gave_and_the_login(site):
    queue_id = re.search(rb"with E?SMTPA? id (\w+)", site.sent["delivered"])[1].decode()
    said = site.daemon.ask("explain", queue_id)
    assert site.sent["id"] in said and f"{HOME}, where the sender logged in as ann" in said


def test_a_label_teaches_the_reputation_of_the_sender_that_history_proved(site):
    site.daemon.run("learn", "--spam", "-", stdin=site.submit("offers@shop.example")["delivered"])

    def shown():
        lines = site.daemon.run("reputation", "show", "192.0.2.5", "--json").stdout.splitlines()
        return [json.loads(line)["spam"] for line in lines]

    assert site.daemon.wait_for(shown) == [1]
    assert "0 ham and 1 spam" in site.explained("offers@shop.example", text="Something else.")


def test_a_rule_decides_under_its_name(site):
    entry = site.submit(CLERK, files=[("plan.docm", b"x")])
    assert (entry["reply"], entry["outcome"], entry["reason"]) == (250, "held", "rule:macros")
    assert "the rule macros" in site.daemon.run("explain", entry["id"]).stdout.decode()
    assert site.daemon.metric("rule_matches_total", rule="macros") == 1
    assert site.submit(ANN, HOME, (OMAR,), login="ann", subject="All salaries")["reply"] == 550


def test_outbound_mail_leaves_unmarked_until_its_account_looks_compromised(site):
    spams = [site.submit(BOB, HOME, (NAMESAKE,), login="bob", text=GTUBE) for _ in range(3)]
    assert [each["reply"] for each in spams] == [250, 250, 451]
    crowd = [f"{number}@plain.example" for number in range(20)]
    burst = [site.submit("app@example.com", OFFICE, crowd) for _ in range(2)]
    assert [each["reply"] for each in burst] == [250, 451]
    for entry in (site.sent, spams[0], burst[0]):
        assert b"X-Spam" not in entry["delivered"] and b"X-Mailfilter" not in entry["delivered"]
    alarms = site.daemon.events("account may be compromised")
    assert [(each["account"], each["excess"]) for each in alarms] == [
        ("bob", "spam"),
        ("app@example.com", "burst"),
    ]
    assert site.daemon.metric("compromised_messages_total") == 2
    site.daemon.run("reputation", "reset", "bob")
    assert site.submit(BOB, HOME, (NAMESAKE,), login="bob")["reply"] == 250
