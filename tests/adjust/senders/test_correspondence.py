import pytest

from tests.support.frontends import CERTAIN
from tests.support.office import ANN, BOB, failing, letter, named, passing, ruled, unknown

OMAR, SENT, JUNKED = "omar@northwind.example", "<1@example.com>", ("spam", "vote")


def test_an_authenticated_correspondent_is_never_spam_by_the_vote(office):
    office.send("Omar+Sales@Northwind.example")
    message = letter(OMAR, score=CERTAIN)
    assert ruled(office.receive(message, passing("northwind.example"), "Ann+x@example.com")) == (
        "unsure",
        "correspondent",
    )
    assert ruled(office.receive(message, passing("northwind.example"), BOB)) == JUNKED
    assert ruled(office.receive(message, unknown("northwind.example"))) == JUNKED
    assert named(office.receive(message, failing("northwind.example", "none"))) == {}


def test_an_automatic_reply_makes_no_correspondent(office):
    office.send(OMAR, auto_submitted="auto-replied")
    assert ruled(office.receive(letter(OMAR, score=CERTAIN), passing("northwind.example"))) == JUNKED


@pytest.mark.parametrize(
    ("author", "quoted", "facts", "to", "proven"),
    [
        (OMAR, SENT, {}, ANN, True),
        (OMAR, SENT, unknown("northwind.example"), ANN, True),
        ("desk@help.northwind.example", SENT, {}, ANN, True),
        (OMAR, SENT, failing("northwind.example", "none"), ANN, False),
        (OMAR, "<2@example.com>", {}, ANN, False),
        (OMAR, SENT, {}, BOB, False),
        ("x@evil.example", SENT, passing("evil.example"), ANN, False),
    ],
)
@pytest.mark.parametrize("field", ["in_reply_to", "references"])
def test_a_reply_is_proven_by_what_we_sent_and_to_whom(office, field, author, quoted, facts, to, proven):
    office.send(OMAR, message_id=SENT)
    decision = office.receive(letter(author, score=CERTAIN, **{field: quoted}), facts, to)
    assert ruled(decision) == (("unsure", "reply") if proven else JUNKED)


def test_a_bounce_is_judged_by_whether_we_sent_the_message(office):
    def bounce(returned, failed):
        text = f"\nFinal-Recipient: rfc822; {failed}\n\nMessage-ID: {returned}\n"
        return named(office.receive(letter("MAILER-DAEMON@far.example", text=text)))

    assert bounce("<2@example.com>", "x@far.example") == {}  # We have never seen her send anything.
    office.send(OMAR, message_id=SENT)
    assert bounce("<2@example.com>", "x@far.example") == {"false-bounce": 3}
    assert bounce("<2@example.com>", OMAR) == {}
    assert bounce(SENT, "alias@far.example") == {"reply": -3}


def test_a_bounce_of_our_own_message_need_not_authenticate(office):
    def reason(author, returned=SENT, sender=""):
        text = f"\nFinal-Recipient: rfc822; {OMAR}\n\nMessage-ID: {returned}\n"
        raw = letter(author, text=text).replace(b"text/plain", b"text/plain; report-type=delivery-status")
        return office.receive(raw, failing(author.partition("@")[2]), sender=sender).reason

    office.send(OMAR, message_id=SENT)
    assert reason("MAILER-DAEMON@mx.northwind.example") == reason("postmaster@out.example.com") == "vote"
    assert reason("MAILER-DAEMON@mx.northwind.example", "<2@example.com>") == "dmarc-fail"
    assert reason("MAILER-DAEMON@mx.northwind.example", sender="x@evil.example") == "dmarc-fail"
    assert reason("payroll@example.com") == "forged-own-domain"


@pytest.mark.parametrize(
    ("host", "verdict"), [("bounces.northwind.example", "unsure"), ("mailer.example", "spam")]
)
def test_without_a_dmarc_record_the_correspondents_own_subdomain_vouches(office, host, verdict):
    office.send(OMAR)
    facts = {"spf:pass": host, "dkim:none": "", "dmarc:none": "northwind.example"}
    assert office.receive(letter(OMAR, score=CERTAIN), facts).verdict == verdict
