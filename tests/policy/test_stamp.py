import email
import email.policy
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailfilter import Message
from mailfilter.policy.stamp import stamp
from mailfilter.scoring.result import Result
from tests.support.frontends import HAM, SPAM, mail
from tests.support.hops import without_verdict

THEIRS = b"X-Spam-Flag: NO\r\nx-spam-status : No,\r\n\tfolded\r\n"
FORGED = b"X-MAILFILTER: ham;\r\n forged\r\n"


def stamped(raw, decision, tag=""):
    head, offset = stamp(raw, decision, tag, 1 << 20)
    return head + raw[offset:]


def test_a_verdict_replaces_all_others_in_the_header_only(decide):
    kept = mail(SPAM, b"X-Spam-Flagged: kept\r\n", body=THEIRS + FORGED)
    decision = decide(THEIRS + FORGED + kept)
    assert stamped(THEIRS + FORGED + kept, decision) == (
        b"X-Spam-Flag: YES\r\nX-Spam-Status: Yes, score=7.5 required=5.0\r\n"
        b"X-Mailfilter: spam; score=0.950000; votes=one:0.950,two:-; model=v1; id=%s\r\n"
        % decision.id.encode()
        + kept
    )


def test_unscanned_mail_keeps_another_filters_verdict(decide):
    raw = mail(None, FORGED + THEIRS)
    ours = b"X-Mailfilter: unscanned; id=%s; reason=no-model\r\n" % (decision := decide(raw)).id.encode()
    assert stamped(raw, decision) == ours + mail(None, THEIRS)


def test_shadow_mode_only_removes_a_forgery_of_our_header(decide):
    raw = mail(SPAM, FORGED + THEIRS)
    assert stamped(raw, decide(raw, {"shadow": True}), "[SPAM]") == mail(SPAM, THEIRS)


def test_a_large_ensemble_is_folded(decide):
    result = Result(HAM, {f"member-{number:033}": HAM for number in range(60)})
    output = stamped(mail(), decide(mail(), scan=lambda *_: result))
    assert max(map(len, output.split(b"\r\n"))) <= 998
    assert without_verdict(output) == mail()


def test_the_senders_first_line_cannot_continue_our_header(decide):
    raw = b" ; reason=allow-list\r\n" + mail(SPAM)
    assert "allow-list" not in email.message_from_bytes(stamped(raw, decide(raw)))["X-Mailfilter"]


@pytest.mark.parametrize(
    ("field", "shown"),
    [
        (b"Subject: Offer\r\n", "[SPAM] Offer"),
        (b"subject:Offer \\1\r\n", "[SPAM] Offer \\1"),
        (b"Subject:\r\n =?utf-8?b?R3LDvMOfZQ==?=\r\n =?utf-8?q?!?=\r\n", "[SPAM] Grüße!"),
        (b"Subject: [SPAM] Offer\r\n", "[SPAM] Offer"),
        (b"Subject: =?utf-8?q?=5BSPAM=5D_Offer?=\r\n", "[SPAM] Offer"),
        (b"", "[SPAM]"),
    ],
)
def test_the_subject_tag_is_added_once_and_never_learned(decide, field, shown):
    raw = mail(SPAM, subject=field)
    twice = stamped(stamped(raw, decide(raw), "[SPAM]"), decide(raw), "[SPAM]")
    assert email.message_from_bytes(twice, policy=email.policy.default).get_all("Subject") == [shown]
    assert Message(twice).identity == Message(raw).identity


def test_ham_gets_no_subject_tag(decide):
    assert without_verdict(stamped(mail(), decide(mail()), "[SPAM]")) == mail()


LINES = [
    b"X-Spam-Flag: NO",
    b"x-mailfilter :",
    b"X-Spam-Status:",
    b"To: a",
    b" more",
    b"\t",
    b"",
    b"\xff",
    b"From x",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(LINES), max_size=10), st.sampled_from([b"\n", b"\r\n"]))
def test_editing_agrees_with_a_line_by_line_model(decide, lines, end):
    lines = [b"To: first", *lines]
    kept, in_header, dropping = [], True, False
    for line in lines:
        in_header = in_header and line != b""
        if not line.startswith((b" ", b"\t")):
            dropping = in_header and re.match(rb"(?i)x-(spam|mailfilter)", line)
        kept += [] if dropping else [line]
    output = stamped(end.join([*lines, b""]), decide(mail(SPAM))).split(end)
    assert [line.partition(b":")[0] for line in output[:3]] == [
        b"X-Spam-Flag",
        b"X-Spam-Status",
        b"X-Mailfilter",
    ]
    assert output[3:] == [*kept, b""]
