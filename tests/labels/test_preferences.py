"""A user's own moves and choices, and the corrections that go with them."""

import pytest

from mailfilter.api.errors import MailfilterError
from mailfilter.mail.message import Message
from tests.support.overlapping_mail import alert, blend, ham, newsletter, spam

BOB, ZOE = "bob@example.com", "zoe@example.com"
VERIFIER = '[policy]\ntrusted_authserv_ids = ["mx.example.com"]'
DISCUSSION = "List-Id: <talk.lists.example>\nList-Post: <mailto:talk@lists.example>\n"


def checked(raw, result):
    domain = Message(raw).sender.partition("@")[2]
    return f"Authentication-Results: mx.example.com; dkim={result} header.d={domain}\r\n".encode() + raw


def is_spam(site, raw, *recipients):
    return site.verdict(raw, *recipients) == "spam"


def test_one_move_turns_a_newsletter_away_for_that_user_alone_until_it_is_undone(taught):
    taught.say("Bob+news", "spam", newsletter(1))
    decision = taught.decision(newsletter(2), "BOB+shops@example.com")
    assert (decision.verdict, decision.ruling.reason) == ("spam", "preference")
    assert not is_spam(taught, newsletter(2), ZOE)
    assert not is_spam(taught, newsletter(2), BOB, ZOE)
    assert not is_spam(taught, newsletter(2, name="monthly"), BOB)
    (row,) = taught.rows("preferences", "list", BOB)
    assert [row[key] for key in ("user", "sender", "wish", "moves")] == [
        BOB,
        "list:weekly.news.example",
        "junked",
        1,
    ]
    taught.run("preferences", "undo", BOB, row["sender"])
    assert [is_spam(taught, newsletter(number), BOB) for number in (1, 2)] == [False, False]
    assert taught.rows("preferences", "list") == []


def test_alerts_that_the_model_is_sure_of_take_three_moves(taught):
    for number in range(3):
        assert not is_spam(taught, alert(9), BOB)
        taught.say("bob", "spam", alert(number))
    assert (is_spam(taught, alert(9), BOB), is_spam(taught, alert(9), ZOE)) == (True, False)
    taught.say("bob", "ham", alert(3))
    assert not is_spam(taught, alert(9), BOB)


def test_junking_a_shops_offers_leaves_its_receipts(taught):
    offers = (
        ham(number, sender="shop@shop.example", headers="List-Unsubscribe: <x>\n")
        for number in range(500, 504)
    )
    taught.say("bob", "spam", *offers)
    assert not is_spam(taught, blend(1, 0.4, "shop@shop.example"), BOB)
    assert is_spam(taught, blend(1, 0.4, "shop@shop.example", "List-Unsubscribe: <x>\n"), BOB)


def test_junking_spam_from_a_discussion_list_keeps_the_list_but_junking_a_thread_does_not(taught):
    taught.say("bob", "spam", *(spam(number, headers=DISCUSSION) for number in range(500, 504)))
    assert not is_spam(taught, ham(500, headers=DISCUSSION), BOB)
    taught.say("bob", "spam", ham(501, headers=DISCUSSION + "In-Reply-To: <1@a.example>\n"))
    assert is_spam(taught, ham(500, headers=DISCUSSION), BOB)


def test_a_rescue_counts_for_an_authenticated_sender_only(taught):
    taught.configure(VERIFIER)
    first, later = (blend(number, 0.9, "loud@shop.example") for number in (1, 2))
    taught.say("zoe", "ham", checked(first, "fail"))
    taught.say("bob", "ham", checked(first, "pass"))
    assert taught.verdict(checked(later, "pass"), BOB) == "ham"
    assert is_spam(taught, later, BOB)
    assert is_spam(taught, checked(later, "fail"), BOB)
    assert is_spam(taught, checked(later, "pass"), ZOE)


def test_junking_a_forgery_leaves_the_real_senders_mail(taught):
    taught.configure(VERIFIER)
    taught.say("bob", "spam", checked(newsletter(1), "fail"))
    assert is_spam(taught, checked(newsletter(2), "fail"), BOB)
    assert [is_spam(taught, checked(newsletter(number), "pass"), BOB) for number in (1, 2)] == [False, False]


def test_a_choice_outranks_moves_and_other_users_corrections(taught):
    taught.configure(VERIFIER)
    taught.run("preferences", "always", BOB, "@News.example")
    taught.run("preferences", "never", "zoe", "alerts@monitor.example")
    for user in ("ann", "cat", "dan"):
        taught.say(user, "spam", newsletter(1))
    taught.say("bob", "spam", newsletter(2))
    assert is_spam(taught, checked(newsletter(1), "pass"), ZOE)
    assert [is_spam(taught, checked(newsletter(number), "pass"), BOB) for number in (1, 3)] == [False, False]
    assert is_spam(taught, alert(1), "zoe+x@example.com")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (("never", BOB, "no sender"), "is not an address"),
        (("always", BOB, "list:weekly.news.example"), "anybody can write"),
        (("never", "", "a@example.org"), "is not a user"),
        (("undo", BOB, "a@example.org"), "has no preference"),
    ],
)
def test_a_bad_preference_is_refused(site, arguments, error):
    with pytest.raises(MailfilterError, match=error):
        site.run("preferences", *arguments)


def test_a_preference_outlasts_its_example_but_not_its_label(taught):
    taught.say("bob", "spam", newsletter(1))
    taught.configure("[learning]\nuser_allowance = 1\nuser_share = 0.001", store="max_examples = 201")
    taught.say("bob", "spam", spam(500))
    assert (taught.label(newsletter(1)), is_spam(taught, newsletter(2), BOB)) == (None, True)
    taught.run("examples", "forget", "--source", f"user:{BOB}")
    assert not is_spam(taught, newsletter(2), BOB)


def test_a_reported_fake_does_not_junk_the_invoices_that_it_imitates(taught):
    def invoice(sender, number):
        return blend("invoice", 0.3, sender, links=f"Invoice {number}")

    taught.say(None, "ham", invoice("billing@acme.example", 1))
    taught.train()
    taught.say(None, "spam", invoice("billing@acme-billing.example", 2))
    for _ in ("at once", "after a training"):
        assert not is_spam(taught, invoice("billing@acme.example", 3), ZOE)
        assert not is_spam(taught, invoice("accounts@mail.acme.example", 3), ZOE)
        assert is_spam(taught, invoice("billing@acme-invoices.example", 3), ZOE)
        taught.train()
