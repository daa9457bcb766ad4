import pytest

from mailfilter.api.errors import ConfigError
from mailfilter.config import load_config
from mailfilter.policy.decision import Action
from tests.support.frontends import CERTAIN
from tests.support.office import ANN, BOB, letter, passing

MESSAGE = letter("x@shop.example", score=0.4, subject="[Offer] Été", files=[("Plan.XLSM", b"x")])
ENVELOPE = {"client": "192.0.2.1", "client_name": "mx.shop.example", "helo": "pc-7", "recipients": (ANN,)}


def rule(action="quarantine", name="first", **conditions):
    return {"name": name, "action": action, **conditions}


@pytest.mark.parametrize(
    ("key", "matching", "other"),
    [
        ("client", ["198.51.100.1", "192.0.2.0/24"], ["198.51.100.0/24"]),
        ("client", ["shop.example"], ["hop.example"]),
        ("sender", ["Shop.example"], ["y@shop.example"]),
        ("recipient", ["example.com"], [BOB]),
        ("helo", ["PC-?"], ["pc"]),
        ("headers", {"Subject": "[offer] été"}, {"Subject": "o*"}),
        ("headers", {"to": "*", "subject": ["x", "*été"]}, {"to": "*", "list-id": "*"}),
        ("attachment_name", ["*.docm", "*.xlsm"], ["*.xls"]),
        ("attachment_type", ["application/*"], ["image/*"]),
        ("facts", ["spf:fail", "dkim:pass=*.example"], ["spf:fail", "dmarc:fail"]),
        ("facts", ["dkim:pass=b.example"], ["dkim:pass=c.example"]),
        ("score_from", 0.4, 0.5),
        ("score_below", 0.5, 0.4),
    ],
)
def test_each_condition_and_its_exception(decide, key, matching, other):
    def reason(**conditions):
        facts = {"spf:fail": "shop.example", "dkim:pass": "a.example b.example shop.example"}
        return decide(MESSAGE, {"rules": [rule(**conditions)]}, facts=facts, **ENVELOPE).reason

    assert (reason(**{key: matching}), reason(**{key: other})) == ("rule:first", "vote")
    always = {"score_from": 0}
    assert reason(**always, unless={key: matching}) == "vote"
    assert reason(**always, unless={key: other}) == "rule:first"


def test_the_first_rule_that_matches_outranks_the_lists_but_not_a_virus(decide):
    rules = [
        rule("reject", helo=["no"]),
        rule("tag", "second", helo=["*"]),
        rule("reject", "third", helo=["*"]),
    ]
    decision = decide(MESSAGE, {"rules": rules, "allow": ["192.0.2.1"]}, **ENVELOPE)
    assert (decision.verdict, decision.action, decision.reason) == ("spam", "tag", "rule:second")
    infected = decide(MESSAGE, {"rules": [rule("deliver", helo=["*"])]}, facts={"virus": "Test"}, **ENVELOPE)
    assert (infected.action, infected.reason) == ("tag", "virus")
    infected = decide(MESSAGE, {"rules": [rule(helo=["*"])]}, facts={"virus": "Test"}, **ENVELOPE)
    assert (infected.action, infected.reason) == ("quarantine", "virus")


def test_a_claimed_sender_spares_no_message(decide):
    spam, proof = letter("x@shop.example", score=CERTAIN), passing("shop.example")
    sparing = {"rules": [rule("deliver", sender=["shop.example"])]}
    assert [decide(spam, sparing, facts=each).verdict for each in (proof, {})] == ["ham", "spam"]
    excepting = {"rules": [rule(attachment_name=["*"], unless={"sender": ["shop.example"]})]}
    assert [decide(MESSAGE, excepting, facts=each).action for each in (proof, {})] == [
        "deliver",
        "quarantine",
    ]


@pytest.mark.parametrize("strongest", [Action.REJECT, Action.QUARANTINE, Action.TAG])
def test_a_rule_does_no_more_than_the_front_end_can(decide, strongest):
    assert (
        decide(MESSAGE, {"rules": [rule("reject", helo=["*"])]}, strongest=strongest, **ENVELOPE).action
        is strongest
    )


def test_a_rule_is_for_one_direction(decide):
    policy = {"rules": [rule("reject", helo=["*"]), rule("defer", "ours", user=["ann"], outbound=True)]}
    assert decide(MESSAGE, policy, user="bob", **ENVELOPE).action == "deliver"
    assert decide(MESSAGE, policy, user="ann", **ENVELOPE).reason == "rule:ours"


@pytest.mark.parametrize(
    ("policy", "complaint"),
    [
        ({"rules": [rule()]}, "no condition"),
        ({"rules": [rule(helo=["*"], unless={})]}, "no condition"),
        ({"rules": [rule(helo=["*"])] * 2}, "two rules are named first"),
        ({"rules": [rule(name="a\nb", helo=["*"])]}, "name"),
        ({"rules": [rule(subject="x")]}, "unknown field `subject`"),
        ({"rules": [rule(sender=["192.0.2.1"])]}, "belongs under `client`"),
        ({"rules": [rule(helo=["*"], outbound=True)]}, "never tagged or held"),
        ({"own_people": ["dana@example.com"]}, "a name and an address"),
        ({"own_domains": [ANN]}, "takes domains"),
        ({"own_networks": ["0.0.0.0/0"]}, "would trust strangers"),
    ],
)
def test_a_mistake_in_the_config_is_named(policy, complaint):
    with pytest.raises(ConfigError, match=complaint):
        load_config(None, {"policy": policy})
