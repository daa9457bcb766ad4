"""A real daemon with every check on, by SMTP and by milter."""

import json
import re
import shutil
import smtplib
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import tomli_w

from tests.checks.zone import GOOD, OTHER, RSA, letter
from tests.support.clamd import VIRUS, Clamd
from tests.support.daemon import ANY_PORT, Daemon
from tests.support.dns import Relay
from tests.support.hops import Hop, wait_for
from tests.support.postfix import Postfix

OTHERS = b"Authentication-Results: other.example; dkim=pass header.d=example.org\r\n"
FORGED = (
    b"Authentication-Results: mx.example.com; dmarc=pass header.from=example.org\r\n"
    + OTHERS
    + b'authentication-results: (a)\r\n "MX.example.com"; dkim=pass header.d=example.org\r\n'
)


@pytest.fixture(scope="module")
def site(dns, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    shutil.copytree(Path(__file__).parents[2] / "plugins", folder / "plugins")
    with Relay(dns) as relay, Clamd() as clamd:
        checks = {"timeout": 4.0, "clamd": f"127.0.0.1:{clamd.start().port}"}
        checks |= {"client_lists": ["clients.example", "refusing.example"], "link_lists": ["links.example"]}
        config = {
            "smtp": {"hostname": "mx.example.com"},
            "dns": {"resolvers": [relay.address]},
            "checks": checks | {"plugins": [{"name": "sender-list", "zone": "links.example"}]},
            "plugins": {"folder": "plugins"},
            "policy": {"allow": ["ann@example.org"]},
        }
        with Daemon(folder, "--milter", ANY_PORT, "--workers", "1", config=tomli_w.dumps(config)) as daemon:
            yield SimpleNamespace(daemon=daemon, relay=relay)


def send(daemon, raw, client=OTHER, sender="a@evil.co.uk"):
    """The message's log entry, and the message as it was delivered."""
    before, count = set(daemon.maildir.glob("new/*")), len(daemon.events("message"))
    with daemon.connect() as smtp:
        smtp.ehlo()
        assert smtp.docmd("XFORWARD", f"ADDR={client} HELO=out.example")[0] == 250
        smtp.sendmail(sender, ["bob@example.com"], raw)
    (arrived,) = set(daemon.maildir.glob("new/*")) - before
    return daemon.wait_for(lambda: daemon.events("message")[count:])[0], arrived.read_bytes()


def results_in(raw):
    found = re.findall(rb"(?im)^Authentication-Results:(.*(?:\n[ \t].*)*)", raw)
    return [" ".join(each.decode().split()) for each in found]


def test_a_proven_sender_is_allowed_and_our_header_says_so_to_classify_too(site, tmp_path):
    entry, arrived = send(site.daemon, RSA.sign(letter()), GOOD, "b@bounce.example.org")
    assert entry["reason"] == "allow-list"
    assert results_in(arrived) == [
        "mx.example.com; spf=pass smtp.mailfrom=bounce.example.org; dkim=pass header.d=example.org;"
        " dmarc=pass (p=reject) header.from=example.org"
    ]
    (tmp_path / "a.eml").write_bytes(arrived)
    assert (
        json.loads(site.daemon.run("classify", "--json", tmp_path / "a.eml").stdout)["reason"] == "allow-list"
    )


def test_every_check_gives_its_facts_and_forged_results_are_removed(site):
    viruses = site.daemon.metric("facts_total", fact="virus")
    spam = site.daemon.metric("messages_total", verdict="spam")
    entry, arrived = send(site.daemon, FORGED + letter(body=b"http://www.evil.co.uk/ " + VIRUS + b"\r\n"))
    assert (entry["verdict"], entry["reason"]) == ("spam", "virus")
    assert {"dmarc:fail", "listed:client", "listed:link", "listed:sender", "virus"} <= set(entry["facts"])
    ours, others = results_in(arrived)
    assert "dmarc=fail" in ours and others.startswith("other.example")
    assert site.daemon.metric("facts_total", fact="virus") == viruses + 1
    assert site.daemon.metric("messages_total", verdict="spam") == spam + 1  # a plugin's helper counts apart


def test_by_milter_postfix_writes_our_header_in_place_of_forged_ones(site):
    with Hop() as hop, closing(Postfix()) as postfix:
        postfix.start(["milter.main.cf"], site.daemon.listeners, hop.url)
        with smtplib.SMTP(*postfix.address, "client.example", 30, ("127.0.0.9", 0)) as client:
            client.sendmail("ann@example.org", ["bob@example.com"], FORGED + letter())
            wait_for(lambda: hop.messages)
            signed = RSA.sign(b"Cc:a@example.com,\r\n\t b@example.com \r\n" + letter(), "simple/simple")
            client.sendmail("ann@example.org", ["bob@example.com"], signed)
        assert "dkim=pass" in results_in(wait_for(lambda: hop.messages[1:])[0].content)[0]
        assert results_in(hop.messages[0].content) == [
            "mx.example.com; spf=fail smtp.mailfrom=example.org; dkim=none;"
            " dmarc=fail (p=reject) header.from=example.org",
            "other.example; dkim=pass header.d=example.org",
        ]


def test_health_and_doctor_name_the_list_that_refuses_us(site):
    for _ in range(3):
        send(site.daemon, letter())
    assert "check:client_list:refusing.example" in site.daemon.health()["troubles"]
    findings = json.loads(site.daemon.run("doctor", "--json", *site.daemon.flags).stdout)["findings"]
    found = {each["check"]: each for each in findings}
    assert "127.255.255.254" in found["client_list:refusing.example"]["detail"]
    sound = ("dns", "clamav", "client_list:clients.example", "link_list:links.example")
    assert {found[name]["status"] for name in sound} == {"ok"}


def test_with_dns_silent_mail_flows_and_soon_asks_nothing(site):
    site.relay.silent_for = ""
    for number in range(8):
        entry, arrived = send(site.daemon, letter(f"a@{number}.example"), f"192.0.2.{20 + number}", "")
        assert entry["facts"] == [] and results_in(arrived) == ["mx.example.com; none"]
    assert not [name for name in site.relay.asked if name.startswith(("_dmarc.7.", "27.2.0.192"))]
    assert site.relay.address in site.daemon.health()["troubles"]["dns"]
    site.relay.silent_for = None
    site.daemon.wait_for(lambda: "dns" not in site.daemon.health()["troubles"])
