import base64
import quopri

import pytest

from mailfilter.mail.message import Message
from mailfilter.mail.report_safe import unwrapped
from tests.support.mail import compose, spam
from tests.support.saved_mail import reported

TEXT = "Grüße = greetings\nFrom Ann\n-- \nbye"
PLAIN = compose("ann@example.org", "Glück", TEXT)


def identity(raw):
    return Message(raw).identity


def encoded(encoding, encode):
    body = encode(TEXT.encode()).decode()
    return compose("ann@example.org", "Glück", body, headers=f"Content-Transfer-Encoding: {encoding}\n")


def multipart(boundary, attachment="AAAA"):
    parts = [f"\n{TEXT}", f"Content-Type: image/png\nContent-Transfer-Encoding: base64\n\n{attachment}"]
    body = "".join(f"--{boundary}\n{part}\n" for part in parts) + f"--{boundary}--"
    return compose(
        "a@example.org", "x", body, headers=f'Content-Type: multipart/mixed;\n boundary="{boundary}"\n'
    )


def test_identities_never_change_because_stores_keep_them():
    samples = PLAIN, multipart("b"), b"Aim: a document\n", PLAIN + b"line\n" * 100_000
    assert [identity(raw) for raw in samples] == [
        "a73bac93367037df9cd068c488e91a8b1092e3f8",
        "40b744946d0b05e5183d9c54da07e78c5154ec37",
        "a8ffea2cc5a6df305e0b505413f040c344585b96",
        "9428239b14d16a63cfe7adfe8ced100425668923",
    ]


COPIES = {
    "lf": PLAIN.replace(b"\r\n", b"\n"),
    "delivered": b"From a@b Mon\nReceived: by mx\n" + PLAIN.replace(b"\r\n\r\n", b"\r\nStatus: RO\r\n\r\n"),
    "quoted": PLAIN.replace(b"\nFrom Ann", b"\n>From Ann") + b"\n",
    "folded": PLAIN.replace(b"To: ", b"TO:\r\n\t"),
    "tagged": PLAIN.replace(b"Subject: ", b"Subject: ***SPAM 7.1*** [acme-users] <EXT> External: "),
    "glued-tag": PLAIN.replace("Glück".encode(), b"[SUSPECTED SPAM]=?utf-8?B?R2zDvGNr?="),
    "tag-within-word": PLAIN.replace("Glück".encode(), b"=?ISO-8859-1?Q?[SPAM]_Gl=FCck?="),
    "base64": encoded("Base64", base64.encodebytes),
    "quoted-printable": encoded("quoted-printable", quopri.encodestring),
}


@pytest.mark.parametrize("form", COPIES)
def test_copies_of_a_message_share_its_identity(form):
    assert identity(COPIES[form]) == identity(PLAIN)


def test_boundaries_do_not_count_but_all_that_the_sender_says_does():
    assert identity(multipart("one")) == identity(multipart("two"))
    changes = [b"ann@", b"user@", b"Gl", b"Jan", b"<0", b"bye"]
    different = [PLAIN, multipart("b"), multipart("b", "BBBB"), b"Aim: one\n", b"Aim: two\n"]
    different += [PLAIN.replace(word, word + b"x", 1) for word in changes]
    assert len(set(map(identity, different))) == len(different)


@pytest.mark.parametrize("body", [b"", b"line\r\n" * 100_000], ids=["small", "large"])
@pytest.mark.parametrize("kind", [b"message/rfc822", b"text/plain"])
def test_the_original_comes_out_of_any_number_of_reports(kind, body):
    raw = spam(1) + body
    twice = reported(reported(raw, kind), kind, b"outer").replace(b"\n", b"\r\n")
    original = unwrapped(Message(twice))
    assert (original.identity, original.text) == (identity(raw), Message(raw).text)


def test_a_report_may_have_spaces_at_the_ends_of_its_lines():
    assert unwrapped(Message(reported(spam(1)).replace(b"\n", b"  \n"))).identity == identity(spam(1))


def test_a_forwarded_or_quoted_report_is_a_message_of_its_own():
    forward = reported(reported(spam(1)), boundary=b"outer").replace(b"; x-spam-type=original", b"", 1)
    quote = compose("ann@example.org", "help", reported(spam(1)).decode())
    for message in Message(forward), Message(quote):
        assert unwrapped(message) is message
