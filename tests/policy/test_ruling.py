import pytest

from mailfilter.adjust import adjusters
from mailfilter.adjust.adjustment import Adjustment, Effect
from mailfilter.policy.decision import Action
from mailfilter.policy.ruling import GTUBE
from mailfilter.scoring.result import Result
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


def test_a_weak_model_does_not_reject(decide):
    result = Result(CERTAIN, threshold=0.9, reject_floor=None)
    assert decide(mail(), STRICT, lambda *_: result).action == "quarantine"


@pytest.mark.parametrize(
    ("score", "given", "expected"),
    [
        (HAM, [(0, "spam")], ("spam", "tag", "0")),
        (None, [(0, "spam")], ("spam", "tag", "0")),
        (CERTAIN, [(0, "ham")], ("ham", "deliver", "0")),
        (CERTAIN, [(0, "not-spam")], ("unsure", "deliver", "0")),
        (HAM, [(0, "not-spam")], ("ham", "deliver", "vote")),
        (HAM, [(0, "not-spam"), (0, "spam"), (0, "ham")], ("spam", "tag", "1")),
        (HAM, [(10, "none"), (10, "none")], ("spam", "quarantine", "vote")),
        (CERTAIN, [(-6, "none")], ("spam", "quarantine", "vote")),
        (CERTAIN, [(-10, "none")], ("ham", "deliver", "vote")),
    ],
)
def test_adjustments_move_the_score_or_settle_the_verdict_but_never_cause_a_rejection(
    decide, monkeypatch, score, given, expected
):
    made = [
        Adjustment(str(place), "Why.", odds, Effect(effect)) for place, (odds, effect) in enumerate(given)
    ]
    monkeypatch.setattr(adjusters, "ADJUSTERS", [lambda *_: made])
    decision = decide(mail(score), STRICT)
    assert (decision.verdict, decision.action, decision.reason) == expected


def test_a_virus_is_still_stopped_when_the_scoring_fails(decide):
    decision = decide(mail(), {"quarantine": 0.9, "reject": 0.99}, lambda _: 1 / 0, facts={"virus": "Eicar"})
    assert (decision.action, decision.reason) == (Action.REJECT, "virus")
    assert list(decision.result.failures) == ["score"]


def test_a_stage_that_fails_leaves_the_message_unscanned_but_a_blocked_client_blocked(decide, monkeypatch):
    monkeypatch.setattr(adjusters, "ADJUSTERS", [lambda *_: 1 / 0])
    decision = decide(mail(CERTAIN), STRICT)
    assert (decision.verdict, decision.action, list(decision.result.failures)) == (
        "unscanned",
        "deliver",
        ["decide"],
    )
    assert decide(mail(), {"block": ["192.0.2.7"]}, client="192.0.2.7").reason == "block-list"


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
    decision = decide(mail(score), BY_RECIPIENT, recipients=tuple(recipients.split()))
    assert (decision.verdict, decision.action) == (verdict, action)


def test_one_recipients_block_list_does_not_junk_unscanned_mail_for_another(decide):
    policy = {"unscanned": "defer", "recipients": {"a@example.com": {"block": ["example.org"]}}}
    assert decide(mail(None), policy, recipients=("a@example.com", "b@example.com")).action == "defer"


@pytest.mark.parametrize(
    ("entry", "envelope", "blocked"),
    [
        ("ANN@example.org", {}, True),
        ("org", {}, True),
        ("ample.org", {}, False),
        ("@example.net", {"sender": "X@Mail.Example.NET"}, True),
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
        for recipient in ("a@example.com", "b@example.com")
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
        ("mx.example.com (a scanner);\r\n dkim=pass header.d=example.org", True),
        ("mx.example.com; none", False),
        ('mx.exam"ple".com; dkim=pass header.d=example.org', False),
        ("mx.example.com evil.example; dkim=pass header.d=example.org", False),
        ("mx.example.com\x1f; dkim=pass header.d=example.org", False),
        ("mx.example.com; spf=pass smtp.mailfrom=example.org\x1f@evil.example", False),
        ("mx.example.com; spf=pass smtp.mailfrom=example.org\xa0@evil.example", False),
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
    raw = mail(CERTAIN, f"Authentication-Results: {results}\r\n".encode("latin-1"))
    assert decide(raw, VERIFIED).verdict == ("ham" if allowed else "spam")


def vouched(result, author):
    head = b"Authentication-Results: mx.example.com; %s\r\nX-Score: %r\r\n" % (result, CERTAIN)
    return head + b"From: " + author + b"\r\n\r\nFrom: a line of text\r\n"


@pytest.mark.parametrize(
    ("author", "allowed"),
    [
        (b"ANN@example.org", True),
        (b"ann@example.org (Ann)", True),
        (b'"ann@example.org <\\">"\r\n\t<ann+news@example.org>', True),
        (b"Lee, =?utf-8?q?=C3=85nn?= \xc3\x85. (sales) <ann@example.org> ", True),
        (b"eve@example.org (<ann@example.org>)", False),
        (b"(ann@example.org) eve@example.org", False),
        (b'"<ann@example.org>" eve@example.org', False),
        (b"eve@example.org, <ann@example.org>", False),
        (b"<eve@example.org> =?utf-8?q?=3Cann=40example.org=3E?=", False),
        (b"=?utf-8?q?ann?=@example.org", False),
        (b"ann@example.org\r\n" + b"X-Filler: x\r\n" * 20_000 + b"From: eve@example.org", False),
        (b"(" * 50_000 + b"<ann@example.org>", False),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_another_user_of_a_domain_cannot_pass_for_the_allowed_author(decide, author, allowed):
    decision = decide(vouched(b"dkim=pass header.d=example.org", author), VERIFIED)
    assert (decision.reason == "allow-list") is allowed


@pytest.mark.parametrize(
    ("result", "allowed"),
    [
        (b"spf=pass smtp.mailfrom=example.org", True),
        (b"spf=fail smtp.mailfrom=example.org; dkim=pass header.d=example.org", False),
        (b"dmarc=pass header.from=example.org", False),
    ],
)
def test_only_spf_vouches_for_the_envelope_sender(decide, result, allowed):
    decision = decide(vouched(result, b"eve@example.org"), VERIFIED, sender="ann@example.org")
    assert (decision.reason == "allow-list") is allowed


def test_a_forged_sender_earns_nothing(decide):
    quoted = b"Authentication-Results: mx.example.com; dkim=pass header.d=example.org\r\n"
    assert decide(mail(SPAM, body=quoted), VERIFIED, sender="ann@example.org").verdict == "spam"


def test_gtube_is_certain_spam_even_without_a_model(decide):
    decision = decide(mail(None, body=GTUBE.encode()), STRICT)
    assert (decision.verdict, decision.action, decision.reason) == ("spam", "reject", "gtube")


def test_shadow_mode_delivers_and_tells_what_it_would_have_done(decide):
    decision = decide(mail(CERTAIN), STRICT | {"shadow": True})
    assert (decision.verdict, decision.action, decision.ruling.action) == ("spam", "deliver", "reject")
