import pytest

from mailfilter import Message
from mailfilter.evaluation.incumbent import present_filter
from mailfilter.mail.marks import Mark, read_marks


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ("X-Spam-Status: Yes, score=7.5 required=5.0\n\ttests=A", {"SpamAssassin": Mark(True, 7.5)}),
        ("x-spam-status: No, hits=-1.2 required=5.0", {"SpamAssassin": Mark(False, -1.2)}),
        ("X-Spam-Flag: YES", {"SpamAssassin": Mark(True)}),
        ("X-Spamd-Result: default: False [3.93 / 15.00];", {"Rspamd": Mark(False, 3.93)}),
        ("X-Spamd-Result: default: False [7.00 / 15.00];\nX-Spam: Yes", {"Rspamd": Mark(True, 7)}),
        ("X-Rspamd-Action: add header\nX-Rspamd-Score: 6.5", {"Rspamd": Mark(True, 6.5)}),
        ("X-Bogosity: Spam, tests=bogofilter, spamicity=0.999", {"bogofilter": Mark(True, 0.999)}),
        ("X-Bogosity: Unsure, tests=bogofilter, spamicity=5.2e-01", {"bogofilter": Mark(False, 0.52)}),
        ("X-Mailfilter: spam; score=0.99\nX-Spam-Flag: YES", {}),
        ("X-Mailfilter: unscanned\nX-Spam-Flag: YES", {"SpamAssassin": Mark(True)}),
    ],
)
def test_marks_are_read(headers, expected):
    assert read_marks(Message(f"{headers}\nSubject: Hello\n\nHi".encode())) == expected


def test_a_filter_that_marks_only_spam_passed_the_rest():
    marks = [{}, {}, {"Rspamd": Mark(True)}, {}]
    name, verdicts = present_filter(marks, [False, False, True, True])
    assert (name, [each.spam for each in verdicts]) == ("Rspamd", [False, False, True, False])


def test_stray_marks_from_senders_are_not_a_present_filter():
    assert present_filter([{"SpamAssassin": Mark(False)}] + [{}] * 19, [False, True] * 10) is None
