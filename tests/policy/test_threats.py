from tests.support.frontends import HAM, UNSURE, mail


def test_a_virus_is_spam_even_from_an_allowed_sender_and_without_a_model(decide):
    policy = {"allow": ["192.0.2.1"], "quarantine": 0.99}
    decision = decide(mail(None), policy, facts={"virus": "Test.A"}, client="192.0.2.1")
    assert (decision.verdict, decision.reason, decision.action) == ("spam", "virus", "quarantine")
    assert "Test.A" in decision.ruling.adjustments[0].sentence


def test_a_listing_tips_doubtful_mail_but_not_good_mail(decide):
    for facts in ({"listed:client": "a.example b.example"}, {"listed:link": "evil.example@a.example"}):
        assert [decide(mail(score), facts=facts).verdict for score in (HAM, UNSURE)] == ["ham", "spam"]
