import pytest

from mailfilter.adjust.corrections import Correction, Corrections, deciding
from mailfilter.api.verdict import Verdict
from mailfilter.mail.message import Message
from mailfilter.mail.similarity import Sketch
from tests.support.mail import compose
from tests.support.site import pitch

HAM, SPAM = Verdict.HAM, Verdict.SPAM


def label(raw, *entries, recipient=""):
    table = Corrections(Correction(said, user, Sketch.of(Message(about))) for said, user, about in entries)
    standing = deciding(Corrections.loads(table.dumps()).matches(Message(raw), {}), recipient, 3)
    return standing and standing.label


@pytest.mark.parametrize(
    "text",
    [
        "Hi {}, your parcel waits at the depot. Pay the fee today at https://p.example/{} or it goes back.",
        "{}，您好！您的包裹已经到达我们的仓库，请在今天之内支付一笔小额费用，否则包裹将被退回。 https://p.example/{}",
        "Привет, {}! Ваша посылка ждёт вас на складе, оплатите сбор сегодня, иначе она вернётся. Код {}",
    ],
)
@pytest.mark.parametrize("said", [HAM, SPAM])
def test_a_short_near_copy_in_any_script_gets_the_label(text, said):
    first, second = (
        compose("a@p.example", "Parcel", text.format(*values))
        for values in (("Ann", "x7f3"), ("Roberta", "q9" * 90))
    )
    assert label(second, (said, None, first)) is said


def test_a_long_name_and_a_link_with_no_scheme_do_not_hide_a_very_short_copy():
    first, second = (
        compose("a@p.example", f"{name}, your bill", f"Dear {name},\npay it now at www.p.example/{path}")
        for name, path in (("Ann", "ab/cd/ef/gh"), ("Christopher Johnson", "ij/kl/mn/op"))
    )
    assert label(second, (SPAM, None, first)) is SPAM


def test_only_spam_may_change_a_code_in_its_links_host():
    first, second = pitch(domain="x7f3.letters.example"), pitch(domain="9qk.letters.example")
    assert label(second, (SPAM, None, first)) is SPAM
    assert label(second, (HAM, None, first)) is None
    assert label(pitch(domain="bank.co.example"), (SPAM, None, pitch(domain="bank1.co.example"))) is None
    assert label(pitch(domain="bank2.example"), (SPAM, None, pitch(domain="bank1.example"))) is None


@pytest.mark.parametrize("sender", ["ann@corp.example", "bob@corp.example"])
def test_a_shared_footer_does_not_make_a_copy(sender):
    footer = pitch().decode().partition(",")[2].replace("\r", "")
    marked = compose("ann@corp.example", "Invoice", f"Open this payment form quickly.{footer}")
    assert label(compose(sender, "Lunch", f"Shall we eat at noon?{footer}"), (SPAM, None, marked)) is None
    assert label(marked.replace(b"Invoice", b"Overdue"), (SPAM, None, marked)) is SPAM


def test_other_text_from_the_same_sender_inherits_nothing():
    assert label(pitch(topic=1), (SPAM, None, pitch())) is None
    assert label(b"", (SPAM, None, pitch())) is None


def test_a_reply_that_quotes_reported_spam_is_not_a_copy_of_it():
    reply = pitch(sender="bob@example.com").replace(b"Subject: ", b"Subject: Fwd: ")
    assert label(reply, (SPAM, None, pitch())) is None


def test_only_spam_may_change_its_sender():
    assert label(pitch(sender="x@other.example"), (HAM, None, pitch())) is None
    assert label(pitch(sender="x@other.example"), (SPAM, None, pitch())) is SPAM
    short = [compose(sender, "Invoice", "Please see attached.") for sender in ("a@x.example", "b@y.example")]
    assert label(short[0], (SPAM, None, short[1])) is None


@pytest.mark.parametrize("said", [HAM, SPAM])
def test_a_forgery_with_other_links_is_another_message(said):
    assert label(pitch(domain="evil.example"), (said, None, pitch())) is None
    assert label(pitch() + b"https://evil.example/\r\n", (said, None, pitch())) is None


@pytest.mark.parametrize(
    ("recipient", "expected"),
    [
        ("Ann+shop@Example.com", SPAM),
        ("ann@other.example", None),
        ("cat@example.com", None),
        ("bob@example.com", HAM),
        ("", None),
    ],
)
def test_a_users_correction_junks_nobody_elses_mail(recipient, expected):
    entries = (SPAM, "ann@example.com", pitch()), (HAM, "bob", pitch())
    assert label(pitch("Dan"), *entries, recipient=recipient) is expected


def test_one_user_three_times_is_not_three_users():
    assert label(pitch(), *[(SPAM, "ann", pitch(code=f"{number}")) for number in range(3)]) is None
