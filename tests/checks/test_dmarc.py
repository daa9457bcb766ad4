import pytest

from tests.checks.zone import GOOD, RSA, STRANGER, STRICT, SUBDOMAIN, TENANT, letter


def outcome(facts):
    (result,) = [name for name in facts if name.startswith("dmarc:") and name != "dmarc:policy"]
    return result.removeprefix("dmarc:"), facts.get("dmarc:policy")


@pytest.mark.parametrize(
    ("domain", "key", "expected"),
    [
        ("example.org", RSA, ("pass", "reject")),
        ("example.org", SUBDOMAIN, ("pass", "reject")),
        ("shop.example.org", SUBDOMAIN, ("pass", "quarantine")),
        ("example.org", STRANGER, ("fail", "reject")),
        ("EXAMPLE.org", None, ("fail", "reject")),
        ("a.b.c.d.e.f.g.h.i.example.org", None, ("fail", "quarantine")),
        ("strict.example", STRICT, ("fail", "quarantine")),
        ("one.host.example", TENANT, ("pass", "reject")),
        ("two.host.example", TENANT, ("fail", "reject")),
        ("trial.example", None, ("fail", "quarantine")),
        ("old-trial.example", None, ("fail", "none")),
        ("real.absent.example", None, ("fail", "none")),
        ("made-up.absent.example", None, ("fail", "reject")),
        ("sloppy.example", None, ("fail", "reject")),
        ("typo.example", None, ("fail", "none")),
        ("twice.example", None, ("none", None)),
        ("evil.example", STRANGER, ("none", None)),
    ],
)
def test_the_result_and_the_policy_in_force(facts_of, domain, key, expected):
    raw = letter(f"ann@{domain}")
    facts = facts_of(key.sign(raw) if key else raw)
    assert outcome(facts) == expected
    assert facts[f"dmarc:{expected[0]}"] == domain.lower()


def test_spf_counts_only_for_a_domain_of_the_authors_organisation(facts_of):
    assert outcome(facts_of(letter(), "b@bounce.example.org", GOOD))[0] == "pass"
    assert outcome(facts_of(letter(), "b@evil.example", GOOD))[0] == "fail"


def test_with_no_client_address_a_signature_can_pass_but_nothing_fails(facts_of):
    assert outcome(facts_of(RSA.sign(letter()), "", None))[0] == "pass"
    assert facts_of(letter(), "", None) == facts_of(letter(), "ann@example.org", None) == {"dkim:none": ""}


def test_our_own_users_mail_is_not_checked(facts_of):
    assert facts_of(letter(), outbound=True) == {}
