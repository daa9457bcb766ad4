import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mailfilter.builtin.checks import canonical, dkim, keys
from tests.checks.zone import ED25519, ONLY_APEX, REVOKED, RSA, STRANGER, UNPUBLISHED, letter

SIGNED = RSA.sign(letter())
FORMS = ["simple/simple", "simple/relaxed", "relaxed/simple", "relaxed/relaxed"]
SEEDED = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def results(facts):
    return {name: value for name, value in facts.items() if name.startswith("dkim:")}


@pytest.mark.parametrize("key", [RSA, ED25519], ids=["rsa", "ed25519"])
@pytest.mark.parametrize("form", FORMS)
def test_a_signature_holds_with_either_line_end_until_the_message_changes(facts_of, key, form):
    signed = key.sign(letter(), form)
    for raw in (signed, signed.replace(b"\r\n", b"\n"), b"Received: by us\r\n" + signed + b"\r\n"):
        assert results(facts_of(raw)) == {"dkim:pass": "example.org"}
    for raw in (signed.replace(b"Figures", b"Invoice"), signed + b"Unsubscribe here.\r\n"):
        assert results(facts_of(raw)) == {"dkim:fail": "example.org"}


@pytest.mark.parametrize(
    ("raw", "result"),
    [
        (RSA.sign(letter(body=b"")), "pass"),
        (RSA.sign(letter(), length=True), "pass"),
        (RSA.sign(letter(), identity=b"ann@news.example.org"), "pass"),
        (ONLY_APEX.sign(letter(), identity=b"ann@news.example.org"), "permerror"),
        (RSA.sign(letter(), length=True) + b"Pay here.\r\n", "policy"),
        (b"Subject: Pay now\r\n" + SIGNED, "policy"),
        (b"From: eve@example.org\r\n" + RSA.sign(letter(), include_headers=[b"from"]), "policy"),
        (RSA.sign(letter(), signature_algorithm=b"rsa-sha1"), "policy"),
        (REVOKED.sign(letter()), "permerror"),
        (UNPUBLISHED.sign(letter()), "permerror"),
        (SIGNED.replace(b"s=rsa", b"s=ed25519"), "permerror"),
        (SIGNED.replace(b"v=1", b"v=2"), "permerror"),
        (SIGNED.replace(b"i=@example.org", b"i=@notexample.org"), "permerror"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_signature_is_worth(facts_of, raw, result):
    assert results(facts_of(raw)) == {f"dkim:{result}": "example.org"}


def test_a_signature_that_has_expired_fails(facts_of, monkeypatch):
    monkeypatch.setattr(keys.Key, "signed", lambda *_: True)  # dkimpy cannot write `x=`
    for expiry, result in ((b"99999999999", "pass"), (b"1000000000", "fail")):
        assert f"dkim:{result}" in facts_of(SIGNED.replace(b"v=1;", b"v=1; x=%s;" % expiry))


def test_a_short_key_proves_nothing(facts_of, monkeypatch):
    monkeypatch.setattr(keys, "FEWEST_BITS", 2049)
    assert "dkim:policy" in facts_of(SIGNED)


def test_other_signatures_do_not_crowd_out_the_authors(facts_of):
    raw = SIGNED
    for number in range(dkim.MOST_VERIFIED + 2):
        raw = STRANGER.sign(raw, identity=b"%d@evil.example" % number)
    assert results(facts_of(raw)) == {"dkim:pass": "example.org evil.example"}


def test_a_body_too_large_to_hash_is_no_failure_unless_the_header_is_forged(facts_of, monkeypatch):
    monkeypatch.setattr(canonical, "MOST_WORK", 5)
    assert {"dkim:temperror", "dmarc:temperror"} <= facts_of(SIGNED).keys()
    assert {"dkim:fail", "dmarc:fail"} <= facts_of(SIGNED.replace(b"Figures", b"Invoice")).keys()


@settings(SEEDED, max_examples=60)
@given(st.lists(st.sampled_from([b" ", b"\t", b"\r\n", b"a"]), max_size=40), st.sampled_from(FORMS[:2]))
def test_any_body_is_hashed_as_dkimpy_hashes_it_wherever_the_chunks_end(facts_of, pieces, form):
    signed = ED25519.sign(letter(body=b"".join(pieces) + b"z \r\n\r\n"), form)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(canonical, "CHUNK", 7)
        assert "dkim:pass" in facts_of(signed)
        assert "dkim:pass" in facts_of(signed.replace(b"\r\n", b"\n"))


@settings(SEEDED, max_examples=100)
@given(st.sampled_from(b"v a c d i q s t h bh b".split()), st.binary(max_size=6).filter(bytes.strip))
def test_a_damaged_signature_neither_passes_nor_hides_the_dmarc_failure(facts_of, tag, value):
    damaged = re.sub(rb"(?<=\s)%s=[^;]*?(?=;|\r\nFrom)" % tag, lambda _: b"%s=%s!" % (tag, value), SIGNED)
    facts = facts_of(damaged.replace(b"\n\n", b"\n"))
    assert "dkim:pass" not in facts
    assert "dmarc:fail" in facts or b"\n" in value or b"\r" in value
