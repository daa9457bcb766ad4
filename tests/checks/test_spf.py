import pytest

from tests.checks.zone import GOOD, OTHER, letter


@pytest.mark.parametrize(
    ("sender", "client", "result"),
    [
        ("a@Example.ORG", GOOD, "pass"),
        ("a@example.org", "192.0.2.128", "fail"),
        ("a@example.org", f"::ffff:{GOOD}", "pass"),
        ("a@example.org", "2001:db8:1::25", "pass"),
        ("a@example.org", "2001:db9::25", "fail"),
        ("a@bounce.example.org", GOOD, "pass"),
        ("a@alias.example", GOOD, "pass"),
        ("a@soft.example", GOOD, "pass"),
        ("a@soft.example", OTHER, "softfail"),
        ("a@open.example", OTHER, "neutral"),
        ("a@hosts.example", GOOD, "pass"),
        ("a@hosts.example", OTHER, "pass"),
        ("a@hosts.example", "203.0.113.1", "fail"),
        ("a@ptr.example", OTHER, "pass"),
        ("a@ptr.example", GOOD, "fail"),
        ("ann+x=y@macro.example", GOOD, "pass"),
        ("bob+x=y@macro.example", GOOD, "fail"),
        ("a..b@macro.example", GOOD, "fail"),
        ("a@long.example", GOOD, "pass"),
        ("a@none.example", GOOD, "none"),
        *(
            (f"a@{name}.example", GOOD, "permerror")
            for name in "late-fault loop void lost number twice".split()
        ),
    ],
)
def test_the_result_for_a_sender_and_a_client(facts_of, sender, client, result):
    assert facts_of(letter(), sender, client)[f"spf:{result}"] == sender.partition("@")[2].lower()


def test_a_bounce_is_judged_by_its_helo_name(facts_of):
    assert facts_of(letter(), "", GOOD, helo="example.org")["spf:pass"] == "example.org"
    assert facts_of(letter(), "", GOOD, helo="[192.0.2.1]")["spf:none"] == ""
