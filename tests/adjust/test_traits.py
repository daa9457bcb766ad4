import pytest

from mailfilter import Message
from mailfilter.adjust.traits import GOOD_TRAITS, Trait, traits
from mailfilter.adjust.weights import WEIGHTS
from tests.support.mail import compose

HTML = "Content-Type: text/html\n"


def found(sender="Ann Lee <ann@gmail.com>", subject="Lunch on Friday", body="See you.", headers=""):
    return {trait.name for trait in traits(Message(compose(sender, subject, body, 0, headers)))}


def pages(count, host="https://shop.test"):
    return " ".join(f"{host}/{page}" for page in range(count))


def test_a_plain_letter_and_a_document_have_no_traits():
    assert found() == set()
    assert traits(Message(b"Subject: WIN $1,000,000 NOW\n\nhttp://10.0.0.1/")) == []


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"sender": "Blue Fern Books <hi@blue-fern.co.uk>"}, "DOMAIN_IN_NAME"),
        ({"sender": "hi@bluefern.com", "subject": "Blue Fern sale"}, "DOMAIN_IN_SUBJECT"),
        ({"sender": "hi@bluefern.com", "body": "Yours, Blue Fern"}, "DOMAIN_IN_TEXT"),
        ({"sender": '"hi@bluefern.com" <hi@bluefern.com>', "body": "Ask hi@bluefern.com"}, ""),
        ({"sender": "Gmail <a@gmail.com>", "body": "Gmail"}, ""),
        ({"sender": "do_not_reply@courts.gov.uk"}, "ROLE_ADDRESS GOVERNMENT"),
        ({"sender": "a@verylongname2000.click"}, "NEW_TLD DIGITS_IN_DOMAIN LONG_DOMAIN"),
        ({"sender": "root@office.lan"}, ""),
        ({"body": pages(5)}, "SECURE_LINKS SEVERAL_LINKS"),
        ({"body": pages(12, "http://192.0.2.1")}, "PLAIN_LINKS SEVERAL_LINKS MANY_LINKS NUMERIC_LINK"),
        ({"subject": "Order 123456", "body": "It is 123456."}, "REFERENCE"),
        (
            {"subject": "DEAR A@B.TEST    X", "body": "$5,500,000"},
            "SHOUTING ADDRESS_IN_SUBJECT SPACED_SUBJECT MILLIONS",
        ),
        ({"headers": "Reply-To: Ann <other@yahoo.com>\n"}, "FREE_REPLY_TO"),
        ({"headers": "Reply-To: ann@gmail.com\n"}, "NEEDLESS_REPLY_TO"),
        ({"headers": HTML, "body": "At 9:30" + "<b></b>" * 3000}, "TIME_OF_DAY LARGE_LAYOUT"),
        (
            {
                "sender": "a@xq.com",
                "headers": HTML,
                "body": '<a href="https://go.xq.com/"><img src=a></a>' * 3,
            },
            "UNNAMED_PAGE UNNAMED_LINKS LINKS_OWN_HOSTS SECURE_LINKS ONE_BUTTON REPEATED_LINKS PICTURES_ONLY",
        ),
        (
            {"sender": "a@xq.com", "headers": "List-Unsubscribe: <x>\nList-Unsubscribe-Post: x\n"},
            "ONE_CLICK UNNAMED_MAILING",
        ),
        ({"headers": "List-Post: <mailto:a@lists.xq.org>\n", "body": "https://lists.xq.org/info"}, ""),
    ],
)
def test_traits(message, expected):
    assert found(**message) == set(expected.split())


def test_every_trait_has_a_small_weight_on_its_own_side():
    assert list(WEIGHTS) == [trait.name for trait in Trait]
    for trait in Trait:
        assert 0 < WEIGHTS[trait.name] * (-1 if trait in GOOD_TRAITS else 1) < 2.5
