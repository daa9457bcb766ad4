"""Which `Authentication-Results` are believed, and what they are read as."""

import pytest

from mailfilter import Envelope, Message, is_authenticated
from mailfilter.policy.authentication import reported_facts, with_doubt
from mailfilter.policy.reported import bears_name, results_value

PASS = "Authentication-Results: mx.example.com; dmarc=pass header.from=example.org\n"
DKIM = "Authentication-Results: mx.example.com; dkim=pass header.d=evil.example\n"
SIGNATURE = "DKIM-Signature: v=1; a=rsa-sha256; d=evil.example; s=a; h=from; bh=AA==; b=AA==\n"
BORDER = "Received: from out.example (out.example [192.0.2.1])\n\tby mx.example.com (Postfix)\n"
INNER = "Received: from mx.example.com ([127.0.0.1])\n\tby imap.example.com with LMTP\n"


def facts_in(header, frontend=""):
    message = Message(f"{header}From: ann@example.org\n\nHello.\n".encode())
    return reported_facts(message, Envelope(frontend), ["MX.example.com"])


@pytest.mark.parametrize(
    "value",
    [
        '"mx.example.com"; dkim=pass header.d=example.org',
        "mx.example.com/4F2A91C; dkim=pass header.d=example.org",
        "(us) mx.example.com 1 ; dkim/1=pass header.d=example.org",
        'mx.example.com; dkim / 1 = pass reason="a; b" header . d = "example.org"',
        "mx.example.com; dkim (a) = (b) pass header.i=ann@Example.org; dkim-atps=neutral",
    ],
)
def test_each_spelling_gives_the_same_facts(value):
    assert facts_in(f"Authentication-Results: {value}\n{BORDER}") == {"dkim:pass": "example.org"}


@pytest.mark.parametrize("stated", ["(p=reject dis=none)", "(sp=none p=REJECT)", "policy.dmarc=reject"])
def test_the_policy_is_read_where_the_verifier_states_it(stated):
    header = f"Authentication-Results: mx.example.com; dmarc=fail {stated} header.from=example.org\n"
    assert facts_in(header, "milter") == {"dmarc:fail": "example.org", "dmarc:policy": "reject"}


@pytest.mark.parametrize(
    ("header", "frontends"),
    [
        (PASS + BORDER, ["", "smtp"]),
        (INNER + PASS + BORDER, ["", "smtp"]),
        (PASS + DKIM + SIGNATURE, ["", "smtp", "milter"]),
        (BORDER + PASS + DKIM + SIGNATURE, ["", "milter"]),
        (BORDER + PASS, []),
        (BORDER + PASS + BORDER, []),
        (BORDER + INNER + PASS + BORDER, []),
        (BORDER.replace("from out.example", "from mx.example.com") + PASS + BORDER, []),
        (DKIM + PASS + SIGNATURE, []),
        (PASS.replace("=pass", "=fail") + PASS + BORDER, []),
    ],
)
def test_a_pass_is_believed_only_above_what_the_sender_wrote(header, frontends):
    believing = [each for each in ("", "smtp", "milter") if "dmarc:pass" in facts_in(header, each)]
    assert believing == frontends


def test_a_saved_file_may_have_a_byte_order_mark_or_an_mbox_line():
    for start in ("\ufeff", "From ann@example.org Mon Jan  4 10:00:00 2027\n"):
        assert facts_in(start + PASS + BORDER) == {"dmarc:pass": "example.org"}


def test_a_failure_on_an_earlier_way_through_the_site_is_ignored():
    assert facts_in(BORDER + BORDER + PASS.replace("=pass", "=fail")) == {}


def test_our_own_header_reads_back_as_the_facts_that_it_was_written_from():
    facts = {"spf:softfail": "example.org", "dkim:pass": "a.example b.example", "dkim:permerror": ""}
    facts |= {"dmarc:fail": "example.org", "dmarc:policy": "reject"}
    value = results_value("mx.example.com", facts)
    assert facts_in(f"Authentication-Results: {value}\n{BORDER}") == facts and value.count("dmarc=") == 1


def test_only_the_proven_domains_sole_author_is_authenticated():
    facts = facts_in(PASS + BORDER)
    assert is_authenticated("Ann@Example.org", facts)
    assert not any(is_authenticated(each, facts) for each in ("ann@sub.example.org", "example.org", ""))
    assert not is_authenticated("ann@example.org", facts_in(f"{PASS}{BORDER}From: ann@example.org\n"))


@pytest.mark.parametrize(
    ("value", "ours"),
    [
        *(
            (each, True)
            for each in (b"\r\n\tMX.example.com;", b'"mx.exam\\ple.com";', b"mx.example.com./7 1;")
        ),
        (b"(a (b\\)) ) mx.example.com; none", True),
        (b"mx.example.com.evil.example; none", False),
        (b"other.example; spf=pass smtp.helo=mx.example.com", False),
    ],
)
def test_a_header_bears_our_name_however_it_is_spelled(value, ours):
    assert bears_name(value, "mx.example.com") is ours


@pytest.mark.parametrize(
    ("author", "ambiguous"),
    [
        ("Pat@example.org <pat@example.org>", False),
        ("Pat (Sales (EU)) <pat@example.org>", False),
        ("boss@example.com <pat@example.org>", True),
        ("pat@example.org <pat@example.org.test>", True),
        ("Pat (a (b) <boss@example.com>) <pat@example.org>", True),
    ],
)
def test_an_author_is_in_doubt_only_if_readers_could_differ(author, ambiguous):
    facts = with_doubt(Message(f"From: {author}\r\n\r\nHello.".encode()), {"spf:pass": "example.org"})
    assert ("from:ambiguous" in facts) is ambiguous


@pytest.mark.parametrize(
    ("signatures", "dkim"),
    [
        ("DKIM-Signature: d=example.org\n", {"dkim:permerror": ""}),
        (SIGNATURE.replace("h=from", "h=subject"), {"dkim:permerror": ""}),
        (f"DKIM-Signature: d=example.org\n{SIGNATURE}", {}),
        (SIGNATURE, {}),
        ("", {}),
    ],
)
@pytest.mark.parametrize("frontend", ["", "smtp", "milter"])
def test_a_signature_that_nobody_could_verify_leaves_nothing_in_doubt(signatures, dkim, frontend):
    failure = "Authentication-Results: mx.example.com; spf=fail smtp.mailfrom=example.org\n"
    assert facts_in(failure + BORDER + signatures, frontend) == {"spf:fail": "example.org"} | dkim
    assert facts_in(BORDER + signatures, frontend) == {}
