"""Behind real Postfix and stock OpenDKIM."""

import smtplib
from contextlib import closing

import pytest

from tests.checks.zone import ED25519, KEYS, RSA, STRANGER, UNPUBLISHED, letter
from tests.support.frontends import Filter
from tests.support.hops import Hop, wait_for
from tests.support.opendkim import OpenDkim
from tests.support.postfix import Postfix

POLICY = {"allow": ["example.org"], "trusted_authserv_ids": ["mx.example.com"]}
SIGNED = RSA.sign(letter())
RECEIVED = b"Received: from a.example (a.example [192.0.2.1]) by mx.example.com (Postfix)\r\n"
JUNK_SIGNATURE = b"DKIM-Signature: v=1; a=rsa-sha256; d=example.org; s=rsa; h=from; bh=AAAA; b=AAAA"


def forged(result):
    return b"Authentication-Results: mx.example.com; %s\r\n" % result


DMARC, DKIM = forged(b"dmarc=pass header.from=example.org"), forged(b"dkim/1=pass header.d=example.org")


@pytest.fixture(scope="module", params=["milter.main.cf", "after-queue.master.cf"])
def judge(request, tmp_path_factory):
    """Sends a message through Postfix, and gives the filter's decision."""
    with OpenDkim() as verifier, Hop() as hop:
        verifier.start(KEYS)
        running = Filter(tmp_path_factory.mktemp("filter"), smtp={"next_hop": hop.url}, policy=POLICY)
        milters = (
            [verifier.port, running.milter[1]] if request.param.startswith("milter") else [verifier.port]
        )
        settings = "smtpd_milters = " + " ".join(f"inet:127.0.0.1:{port}" for port in milters)
        with closing(running), Postfix() as postfix:
            postfix.start([request.param], running, hop.url, settings)

            def judge(raw):
                running.outcomes.clear()
                with smtplib.SMTP(*postfix.address, "client.example", 30, ("127.0.0.9", 0)) as client:
                    client.sendmail("eve@evil.example", ["bob@example.com"], raw)
                return wait_for(lambda: running.outcomes)[0].decision

            yield judge


@pytest.mark.parametrize("judge", ["milter.main.cf"], indirect=True)
def test_our_verifier_and_opendkim_agree(judge, facts_of):
    body = b" a \t b\t\r\n\r\n.\r\n\xc3\xbc \r\n \r\n\r\n"
    passes = []
    for key in (RSA, ED25519, UNPUBLISHED):
        for form in ("simple/simple", "relaxed/relaxed"):
            signed = key.sign(b"Cc: a@example.com,\r\n\t  b@example.com \r\n" + letter(body=body), form)
            spaced = signed.replace(b"a \t b", b"a b").replace(b"Subject: ", b"subject:  ")
            for raw in (signed, signed + b"\r\n", spaced, signed + b"x\r\n", signed.replace(b"Fig", b"fig")):
                passes.append(judge(raw).facts.get("dkim:pass"))
                assert facts_of(raw).get("dkim:pass") == passes[-1], raw
    assert passes.count("example.org") == 10


def test_a_real_signature_reaches_the_allow_list(judge):
    assert judge(SIGNED).reason == "allow-list"
    assert judge(RSA.sign(letter(), identity=b"a=3Db.example@example.org")).reason == "allow-list"


@pytest.mark.parametrize(
    "raw",
    [
        DMARC + letter(),
        DMARC + RECEIVED + letter(),
        DMARC + DKIM + RECEIVED + letter(),
        DMARC + DKIM + STRANGER.sign(letter()),
        forged(b"spf=pass smtp.mailfrom=example.org") + letter(),
        forged(b"dkim=pass header.d=example.org unknown.to=opendkim") + letter(),
        DKIM + b"DKIM-Signature: d=example.org\r\n" + letter(),
        *(DKIM + JUNK_SIGNATURE + odd + b"\r\n" + letter() for odd in (b"", b"; t=x", b"; v=1", b"; z=\xff")),
        STRANGER.sign(letter(), identity=b"a=3B=20dkim=3Dpass=20header.d=3Dexample.org=20x=3D@evil.example"),
    ],
    ids=lambda _: "",
)
def test_a_forged_result_does_not(judge, raw):
    decision = judge(raw)
    assert decision.reason != "allow-list"
    assert "example.org" not in [value for name, value in decision.facts.items() if name.endswith(":pass")]
