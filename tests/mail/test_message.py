import base64
import quopri

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailfilter import Attachment, Link, Message
from mailfilter.mail import budget
from tests.support.mail import compose, spam

ENCODINGS = {"8bit": bytes, "base64": base64.encodebytes, "quoted-printable": quopri.encodestring}


def part(kind, body, fields=""):
    return f"Content-Type: {kind}\n{fields}\n{body}"


def multipart(kind, *parts, boundary="b"):
    body = "".join(f"--{boundary}\n{each}\n" for each in parts) + f"--{boundary}--\n"
    return part(f'multipart/{kind}; boundary="{boundary}"', body)


def picture(size):
    data = base64.encodebytes(bytes(size)).decode()
    return part('image/png; name="cat.png"', data, "Content-Transfer-Encoding: base64\n")


def read(content):
    return Message(f"Subject: hello\n{content}".encode())


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("UTF-8", "utf-8", "Grüße, 世界"),
        ("gb2312", "gbk", "免费发票,朱镕基"),
        ("big5", "big5", "免費發票"),
        ("Shift_JIS", "shift_jis", "無料の出会い"),
        ("iso-2022-jp", "iso2022_jp", "無料の出会い"),
        ("euc-jp", "euc_jp", "無料の出会い"),
        ("ks_c_5601-1987", "cp949", "무료 똠방각하"),
        ("koi8-r", "koi8_r", "Бесплатные деньги"),
        ("windows-1251", "cp1251", "Бесплатные деньги"),
        ("iso-8859-7", "iso8859_7", "Δωρεάν χρήματα"),
    ],
)
def test_text_is_the_same_in_any_charset_and_encoding(label, codec, text, encoding):
    subject = f"=?{label}?B?{base64.b64encode(text.encode(codec)).decode()}?="
    head = f'Subject: {subject}\nContent-Type: text/plain; charset="{label}"\n'
    head += f"Content-Transfer-Encoding: {encoding}\n\n"
    message = Message(head.encode() + ENCODINGS[encoding](f"{text}\r\n{text}".encode(codec)))
    assert (message.subject, message.text) == (text, f"{text}\n{text}")


@pytest.mark.parametrize(
    "content",
    [
        multipart("alternative", part("text/plain", "minutes"), part("text/html", "<p>cheap pills</p>")),
        multipart("mixed", picture(2_000_000), part("text/plain", "cheap pills")),
        multipart("mixed", *[picture(200_000)] * 12, part("text/plain", "cheap pills")),
        multipart("mixed", multipart("alternative", part("text/plain", "cheap pills"), boundary="b-inner")),
        multipart("mixed", part("message/rfc822", "Subject: inner\n\ncheap pills")),
        part("text/plain", "Y2hlYXAgcGlsbHM", "Content-Transfer-Encoding: base64\n"),
        part("text/plain", "Y2hl!YXAg\n*cGlsbHM=\n", "Content-Transfer-Encoding: BASE64\n"),
        part("text/plain", "Y2hlYXA=\nIHBpbGxz\n", "Content-Transfer-Encoding: base64\n"),
        part("text/plain; charset=no-such", "cheap pills"),
        part("text/plain; charset=idna", "cheap pills"),
        part("garbage", "cheap pills"),
        part("multipart/mixed", "cheap pills"),
        part("text/plain", "ch\u200be\u00adap pi\ufeffl\u2060ls"),
        part("text/plain", "\u0441h\u0435\u0430\u0440 \u0440ills"),
        part("text/plain", "ｃｈｅａｐ 𝐩𝐢𝐥𝐥𝐬"),
        part("text/plain", " \n" * 30_000 + "cheap pills"),
    ],
    ids=lambda content: content[14:60],
)
def test_what_a_reader_shows_is_the_text(content):
    assert read(content).text.split() == ["cheap", "pills"]


def test_a_line_that_resembles_a_boundary_hides_nothing():
    message = read(multipart("mixed", part("text/plain", "hi\n--b--x\n--bb\ncheap pills"), picture(30)))
    assert message.text == "hi\n--b--x\n--bb\ncheap pills"
    assert [each.filename for each in message.attachments] == ["cat.png"]


def test_russian_keeps_its_letters_beside_a_disguised_word():
    assert read(part("text/plain", "сорок раз, ж vi\u0430gr\u0430")).text == "сорок раз, ж viagra"


def test_attachments_are_described():
    message = read(multipart("mixed", picture(30)))
    assert (message.text, message.attachments) == ("", [Attachment("image/png", "cat.png", 41)])


def test_attached_messages_come_out_whole():
    inner = spam(1).decode()
    (attached,) = read(
        multipart("mixed", part("text/plain", "see"), part("message/rfc822", inner))
    ).attached_messages
    assert attached.identity == Message(spam(1)).identity


@pytest.mark.parametrize("raw", [b"Just a note.\n\nWith two paragraphs.", b"\nno header", b" indented\nline"])
def test_text_without_a_header_is_all_body(raw):
    assert (Message(raw).headers, Message(raw).text) == ({}, raw.decode().strip())


def test_mail_nested_too_deeply_is_read_as_it_stands():
    content = part("text/plain", "cheap pills")
    for depth in range(300):
        content = multipart("mixed", content, boundary=f"{depth}x")
    message = read(content)
    assert "cheap pills" in message.text
    assert message.subject == "hello"


def test_header_names_ignore_letter_case():
    message = Message(b"SUBJECT: one\nX-A: 1\nx-a: 2\nFROM: Ann <ANN@Example.org>\n\n")
    assert (message.subject, message.headers["x-a"], message.sender) == ("one", ["1", "2"], "ann@example.org")


@pytest.mark.parametrize(
    "field", ['"boss@bank.example" <a@b.example>', '"<boss@bank.example>" <a@b.example>', "a@b.example (Ann)"]
)
def test_a_display_name_is_not_the_sender(field):
    assert Message(f"From: {field}\n\n".encode()).sender == "a@b.example"


def test_links_come_from_markup_and_text():
    message = read(part("text/html", '<a href="https://me@Evil.example/x">bank</a> or www.b.example/y.'))
    assert message.links == [Link("https://me@Evil.example/x", "bank"), Link("www.b.example/y")]
    assert [link.domain for link in message.links] == ["evil.example", "www.b.example"]


def delivered(raw, tag):
    local = (
        b"From a@example.org Mon Jan  4 10:00:00 2027\n"
        b"Return-Path: <a@example.org>\nDelivered-To: u@example.com\n"
        b"Received: by mx.example.com; Mon, 4 Jan 2027 10:00:01 +0000\nX-Spam-Flag: YES\nX-Mailfilter: spam\n"
        b"Status: RO\nX-Keywords: Junk\nX-Unheard-Of-Filter: bad\n"
    )
    return local + raw.replace(b"\r\n", b"\n").replace(b"Subject: ", b"Subject: " + tag, 1)


@pytest.mark.parametrize("tag", [b"", b"[SPAM] ", b"***SPAM*** ", b"{Spam?} [Junk 7.1] "])
@pytest.mark.parametrize(
    "content",
    [
        part("text/plain", "cheap pills"),
        part("text/plain", "".join(f"cheap pills {number}\n" for number in range(30_000))),
        multipart("mixed", picture(900_000), part("text/html", "<b>cheap</b> pills")),
    ],
    ids=["small", "long", "attachment"],
)
def test_a_message_scores_the_same_on_the_wire_and_after_delivery(model, content, tag):
    fields, _, body = content.partition("\n\n")
    raw = compose("a@example.org", "offer", body, headers=fields + "\n")
    wire, stored = Message(memoryview(raw)), Message(Message(delivered(raw, tag)).scanned)
    assert stored.identity == wire.identity
    assert model.score(stored).votes == model.score(wire).votes


def test_identity_tells_messages_apart():
    assert len({Message(spam(number)).identity for number in range(50)}) == 50


@pytest.mark.parametrize("filler", [b"x", b"\n--", b"word \n", b"X-A: b\n"])
def test_the_scan_budget_bounds_any_message(filler):
    scanned = Message(b"Subject: big\n" + filler * (8_000_000 // len(filler))).scanned
    assert len(scanned) <= budget.TOTAL_BYTES + 2 * budget.SECTION_BYTES
    assert Message(scanned).subject == "big"


PIECES = [
    *(
        b"\n",
        b"\r\n",
        b"\r",
        b"\n\n",
        b"--b\n",
        b"--b--",
        b"\xff\x00",
        b"=?utf-8?b?/w?=",
        b"=",
        b"&#xD800;",
        b"\\",
    ),
    *(
        b"Content-Type: multipart/mixed; boundary=b\n",
        b"Content-Type: message/rfc822\n",
        b"From: <",
        b"Subject:",
    ),
    *(
        b"Content-Type: text/html; charset=utf-16\n",
        b"Content-Type: text/html\n\n",
        b"<frameset>",
        b"<template>",
    ),
    *(
        b"Content-Transfer-Encoding: base64\n",
        b'<p style="display:none">',
        b"<font color=white>",
        b"<a href>",
        b"x",
    ),
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join))
def test_any_bytes_are_scored(model, raw):
    message = Message(raw)
    result = model.score(message)
    assert result.failures == {}
    assert 0 <= result.score <= 1
    assert len(message.identity) == 40


def test_an_attachment_is_decoded_on_demand_past_the_scan_budget():
    message = read(multipart("mixed", picture(30), part("text/plain", "hi"), picture(900_000)))
    assert [message.attachment_bytes(each) for each in message.attachments] == [bytes(30), bytes(900_000)]


@pytest.mark.parametrize("kind", ["text/plain", "text/html", "image/png"])
def test_what_is_scanned_is_its_own_result_whatever_the_line_ends(kind):
    lines = "".join(f"line {number}\n" for number in range(100_000))
    raw = read(multipart("mixed", *[part(kind, lines)] * 3, part("text/plain", "-- \n" * 3000 + "end"))).raw
    scanned = Message(raw).scanned
    assert Message(scanned).scanned == scanned == Message(raw.replace(b"\n", b"\r\n")).scanned
    assert scanned.startswith(raw[: 120 * 1024])
    assert scanned.endswith(b"end\n--b--\n")


def test_a_long_text_keeps_its_lines():
    text = read(part("text/plain", "cheap    pills\n\n" * 5000)).text
    assert set(text.splitlines()[:-1]) == {"cheap pills"}
