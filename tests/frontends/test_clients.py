"""Knowing and passing on the real client: XFORWARD behind a mail server, and standing in as the MX."""

import re

import pytest

from tests.support.frontends import HAM, SPAM, mail
from tests.support.hops import Hop

MX = {"mode": "mx", "domains": ["Example.com"], "peers": [], "hostname": "mx.example.com"}


def commands(hop, verb):
    return [command for command in hop.commands if command.startswith(verb)]


@pytest.mark.parametrize("pipelining", [(), ("PIPELINING",)])
def test_xforward_goes_on_as_offered_and_lasts_one_transaction(start, dial, hop, pipelining):
    hop.extensions = ("XFORWARD ADDR HELO", *pipelining)
    running = start()
    client = dial(running)
    assert client.say(b"XFORWARD NAME=[UNAVAILABLE] addr=ipv6:2001:DB8::1").startswith(b"250")
    assert client.say(b"XFORWARD HELO=a+20b").startswith(b"250")
    client.envelope()
    assert client.say(b"XFORWARD ADDR=192.0.2.1").startswith(b"503")
    client.data(mail())
    client.send(mail())
    client.say(b"XFORWARD ADDR=192.0.2.1")
    client.say(b"RSET")
    client.send(mail())
    assert [outcome.decision.envelope.client for outcome in running.outcomes] == ["2001:db8::1", None, None]
    assert commands(hop, b"XFORWARD") == [b"XFORWARD ADDR=ipv6:2001:DB8::1 HELO=a+20b"]


def test_a_next_hop_that_refuses_xforward_still_gets_the_mail(client, hop):
    hop.extensions, hop.answers = ("XFORWARD ADDR", "PIPELINING"), {"XFORWARD": "550 not you"}
    client.say(b"XFORWARD ADDR=192.0.2.1")
    assert client.send(mail()).startswith(b"250")


@pytest.mark.parametrize("argument", [b"", b"ADDR", b"LOGIN=root", b"HELO=a\rb", b"HELO=a\0"])
def test_bad_xforward_is_refused(client, argument):
    assert client.say(b"XFORWARD " + argument).startswith(b"501")


def test_a_stranger_can_use_neither_xforward_nor_lmtp(start, dial):
    client = dial(start(MX))
    assert b"XFORWARD" not in client.offers
    assert client.say(b"XFORWARD ADDR=192.0.2.1").startswith(b"550")
    assert client.say(b"LHLO x").startswith(b"500")


@pytest.mark.parametrize("peers", [[], ["127.0.0.1"]])
def test_the_mx_relays_for_its_domains_only(start, dial, hop, peers):
    ours = [b"<b@example.com>", b"<B@EXAMPLE.COM.>", b"<Postmaster>"]
    others = b"""b@example.net b@sub.example.com b@example.com.example.net b@[127.0.0.1] b
        b%example.net@example.com example.net!b@example.com "b@example.net"@example.com
        b@example.net@example.com @example.com:b@example.net b@example.net(@example.com
        b@example.net,c@example.com"""
    paths = [b"<%s>" % address for address in others.split()]
    paths += [
        b"<b@example.com> <c@example.net>",
        b"<b@example.com>,<c@example.net>",
        b"b@example.com c@example.net",
    ]
    answers = dial(start(MX | {"peers": peers})).envelope(recipients=ours + paths)
    assert [answer[:1] for answer in answers[1:]] == [b"2"] * len(ours) + [b"5"] * len(paths)
    assert len(commands(hop, b"RCPT")) == len(ours)


def test_the_mx_adds_received_and_hands_the_client_over(start, dial, hop):
    hop.extensions = ("XCLIENT NAME ADDR HELO", "XFORWARD ADDR")
    client = dial(start(MX), hello=b"EHLO odd (name)\rX-Forged: 1")
    for _ in range(2):
        assert client.send(mail()).startswith(b"250")
    assert (
        commands(hop, b"X") == [b"XCLIENT NAME=[UNAVAILABLE] ADDR=127.0.0.1 HELO=odd__name__X-Forged:_1"] * 2
    )
    assert hop.connections == 2
    assert re.match(
        rb"Received: from odd__name__X-Forged:_1 \(\[127.0.0.1\]\)\r\n"
        rb"\tby mx.example.com \(mailfilter\) with ESMTP id \w{16};\r\n\t\w{3}, .*\r\nX-Spam-Status",
        hop.messages[0].content,
    )


def test_the_mx_falls_back_on_xforward_but_defers_if_xclient_is_refused(start, dial, hop, cleanup):
    hop.extensions = ("XFORWARD ADDR SOURCE",)
    dial(start(MX)).send(mail())
    assert commands(hop, b"X") == [b"XFORWARD ADDR=127.0.0.1 SOURCE=REMOTE"]
    other = cleanup(Hop(extensions=["XCLIENT ADDR"]))
    other.answers["XCLIENT"] = "550 not you"
    assert dial(start(MX | {"next_hop": other.url})).send(mail()).startswith(b"451")


def test_an_mbox_line_stays_first_so_that_it_cannot_end_the_header_early(start, dial, hop):
    dial(start(MX)).send(b"From sender\r\n" + mail(SPAM))
    assert hop.messages[0].content.startswith(b"From sender\r\nReceived: ")


def test_the_mx_stops_a_loop(start, dial, caplog):
    client = dial(start(MX))
    codes = [client.send(mail(HAM, b"Received: by somewhere\r\n" * hops))[:9] for hops in (49, 50)]
    assert codes == [b"250 2.0.0", b"554 5.4.6"]
    assert "looping message from 127.0.0.1" in caplog.text


def test_the_mx_believes_no_authentication_results(start, dial):
    running = start(MX, policy={"allow": ["example.org"], "trusted_authserv_ids": ["mx.example.com"]})
    dial(running).send(
        mail(SPAM, b"Authentication-Results: mx.example.com; dkim=pass header.d=example.org\r\n")
    )
    assert running.outcomes[0].decision.verdict == "spam"


def test_a_result_that_a_bare_line_end_hid_from_the_verifier_is_not_believed(start, dial):
    running = start(policy={"allow": ["example.org"], "trusted_authserv_ids": ["mx.example.com"]})
    client = dial(running)
    result = b"Authentication-Results: mx.example.com; dkim=pass header.d=example.org\r\n"
    for line_end in (b"\r", b"\n", b"\r\n"):
        client.send(mail(SPAM, b"X-Cover: x" + line_end + result))
    assert [outcome.decision.verdict for outcome in running.outcomes] == ["spam", "spam", "ham"]
