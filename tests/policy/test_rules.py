import pytest

from mailfilter.api.verdict import Verdict
from mailfilter.ensemble.result import Result
from mailfilter.policy.decision import Action
from mailfilter.policy.rules import GTUBE
from tests.support.frontends import CERTAIN, HAM, SPAM, UNSURE, mail

STRICT = {"quarantine": 0.94, "reject": 0.99}
BY_RECIPIENT = STRICT | {
    "recipients": {
        "Example.NET": {"spam": 0.6, "reject": "never"},
        "abuse@example.net": {"quarantine": "never"},
        "lax@example.com": {"spam": 0.99},
    }
}
VERIFIED = {"allow": ["Ann@Example.org"], "trusted_authserv_ids": ["MX.example.com"]}


@pytest.mark.parametrize(
    ("score", "verdict", "action"),
    [
        (None, "unscanned", "deliver"),
        (HAM, "ham", "deliver"),
        (UNSURE, "unsure", "deliver"),
        (0.9, "spam", "tag"),
        (SPAM, "spam", "quarantine"),
        (CERTAIN, "spam", "reject"),
    ],
)
def test_each_threshold_has_its_action(decide, score, verdict, action):
    decision = decide(mail(score), STRICT)
    assert (decision.verdict, decision.action) == (verdict, action)


def test_the_action_is_no_stronger_than_the_front_end_allows(decide):
    assert decide(mail(CERTAIN), STRICT, strongest=Action.QUARANTINE).action == "quarantine"
    assert decide(mail(CERTAIN), {"reject": 0.99}, strongest=Action.QUARANTINE).action == "tag"
    assert decide(mail(CERTAIN), STRICT, strongest=Action.TAG).action == "tag"


@pytest.mark.parametrize(
    ("result", "action"),
    [
        (Result(CERTAIN, threshold=0.9, reject_floor=None), "quarantine"),
        (Result(HAM, threshold=0.9, reject_floor=0.9, correction=Verdict.SPAM), "tag"),
        (Result(CERTAIN, threshold=0.9, reject_floor=0.9, correction=Verdict.HAM), "deliver"),
    ],
)
def test_neither_a_weak_model_nor_a_correction_rejects(decide, result, action):
    assert decide(mail(), STRICT, lambda *_: result).action == action


@pytest.mark.parametrize(
    ("recipients", "score", "verdict", "action"),
    [
        ("a@example.com", CERTAIN, "spam", "reject"),
        ("a@EXAMPLE.net", UNSURE, "spam", "tag"),
        ("a@sub.example.net", CERTAIN, "spam", "quarantine"),
        ("a@notexample.net", CERTAIN, "spam", "reject"),
        ("Abuse+detail@example.net", CERTAIN, "spam", "tag"),
        ("abuse@example.net", UNSURE, "spam", "tag"),
        ("a@example.com a@example.net", CERTAIN, "spam", "quarantine"),
        ("a@example.com lax@example.com a@example.net", SPAM, "unsure", "deliver"),
    ],
)
def test_the_nearest_policy_applies_and_the_mildest_among_recipients(
    decide, recipients, score, verdict, action
):
    decision = decide(mail(score), BY_RECIPIENT, recipients=tuple(recipients.encode().split()))
    assert (decision.verdict, decision.action) == (verdict, action)


@pytest.mark.parametrize(
    ("entry", "envelope", "blocked"),
    [
        ("ANN@example.org", {}, True),
        ("org", {}, True),
        ("ample.org", {}, False),
        ("@example.net", {"sender": b"X@Mail.Example.NET"}, True),
        ("192.0.2.0/24", {"client": "::ffff:192.0.2.7"}, True),
        ("2001:db8::/32", {"client": "2001:db8::1"}, True),
        ("2001:db8::/32", {"client": "192.0.2.7"}, False),
        ("127.0.0.1", {}, False),
    ],
)
def test_the_block_list(decide, entry, envelope, blocked):
    decision = decide(mail(HAM), {"block": [entry]}, **envelope)
    assert (decision.action, decision.reason) == (("tag", "block-list") if blocked else ("deliver", "vote"))


def test_an_allowed_network_beats_everything_but_only_for_whom_it_is_listed(decide):
    policy = STRICT | {"block": ["example.org"], "recipients": {"a@example.com": {"allow": ["192.0.2.0/24"]}}}
    actions = [
        decide(mail(CERTAIN), policy, client="192.0.2.7", recipients=(recipient,)).action
        for recipient in (b"a@example.com", b"b@example.com")
    ]
    assert actions == ["deliver", "reject"]


@pytest.mark.parametrize(
    ("results", "allowed"),
    [
        ("mx.example.com; dkim=pass header.d=example.org", True),
        (
            "mx.example.com 1;\r\n\tdkim=fail;\r\n\tDKIM=Pass (a (b); c) header.i=@example.org",
            True,
        ),
        ('mx.example.com; spf=pass smtp.mailfrom="a b"@example.org', True),
        ("mx.example.com; dmarc=pass (p=none) header.from=example.org", True),
        ("mx.example.com; none", False),
        ("mx.example.com; dkim=fail header.d=example.org", False),
        ("mx.example.com; dkim=pass header.d=evil.example", False),
        ("mx.example.com; spf=pass smtp.helo=example.org", False),
        ("mx.example.com; spf=pass smtp.mailfrom=example.org@evil.example", False),
        ("evil.example; dkim=pass header.d=example.org", False),
        ("evil.example (mx.example.com); dkim=pass header.d=example.org", False),
        ("mx.example.com; spf=fail (; dkim=pass header.d=example.org )", False),
        ('mx.example.com; spf=fail smtp.mailfrom="; dkim=pass header.d=example.org "@evil.example', False),
        ("mx.example.com; spf=fail smtp.helo= =?utf-8?q?=3B_dkim=3Dpass_header.d=3Dexample.org?=", False),
        ("mx.example.com; dkim=pass header.d=example.org\r\nFrom: ann@example.org", False),
    ],
)
def test_a_sender_is_allowed_only_once_a_trusted_verifier_vouches(decide, results, allowed):
    raw = mail(CERTAIN, f"Authentication-Results: {results}\r\n".encode())
    assert decide(raw, VERIFIED).verdict == ("ham" if allowed else "spam")


def test_a_forged_sender_earns_nothing(decide):
    quoted = b"Authentication-Results: mx.example.com; dkim=pass header.d=example.org\r\n"
    assert decide(mail(SPAM, body=quoted), VERIFIED, sender=b"ann@example.org").verdict == "spam"


def test_gtube_is_certain_spam_even_without_a_model(decide):
    decision = decide(mail(None, body=GTUBE.encode()), STRICT)
    assert (decision.verdict, decision.action, decision.reason) == ("spam", "reject", "gtube")


def test_shadow_mode_delivers_and_tells_what_it_would_have_done(decide):
    decision = decide(mail(CERTAIN), STRICT | {"shadow": True})
    assert (decision.verdict, decision.action, decision.intended) == ("spam", "deliver", "reject")
