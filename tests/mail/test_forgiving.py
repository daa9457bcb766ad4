"""Mail that breaks the standards, or wraps its text, in ways that mail readers put up with."""

import base64
import subprocess

import pytest

from mailfilter import Message
from mailfilter.builtin.extractors.html import html
from tests.mail.test_message import multipart, part, read
from tests.support.frontends import make_certificate

BASE64 = base64.b64encode(b"cheap pills").decode()
CALENDAR = (
    "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nSUMMARY;LANGUAGE=en:cheap\nDESCRIPTION:\\npi\n lls\n"
    "BEGIN:VALARM\nDESCRIPTION:REMINDER\nEND:VALARM\nEND:VEVENT\nEND:VCALENDAR\n"
)
SLOPPY_PARTS = [
    *[
        part("text/plain", BASE64, f"Content-Transfer-Encoding{value}\n")
        for value in (": base64 ", ": base64;", ': "Base64"', ": (a) base64 (b)", " : base64", ":\n base64\t")
    ],
    part("text/plain", "che=\nap=20pills", "Content-Transfer-Encoding: Quoted-Printable; \n"),
    *[
        part(kind, "<p>cheap<p>pills")
        for kind in (
            "text/html charset=utf-8",
            "text/html (x)",
            "(x) text/html",
            '"text/html"',
            "text / html",
            "text/html, x=y",
        )
    ],
    "Content-Type : text/html\n\n<p>cheap<p>pills",
    "Content-Type: text/plain\ncheap pills",
    'Content-Type: text/html\n<a href="http://a.example">cheap</a>\n\npills',
    f"Content-Type: text/plain\nContent-Transfer-Encoding: base64\n{BASE64}",
    part("text/plain; format=flowed; DelSp=Yes", "che \nap  \npills"),
    part("multipart/mixed boundary=c", "--c\n\ncheap pills\n--c--"),
    part("multipart/mixed; boundary=c (x)", "--c\n\ncheap pills\n--c--"),
    part('multipart/mixed; boundary="c', "--c\n\ncheap pills\n--c--"),
    part('multipart/mixed; boundary="c;d"', "--c;d\n\ncheap pills\n--c;d--"),
    part("multipart/mixed; boundary=c", "--c\ncheap pills\n--c--"),
    part("text/calendar", CALENDAR),
    part("application/ics", CALENDAR),
    part("text/html", "<p>cheap pills", "Content-Disposition: attachment\n"),
    *[
        multipart("alternative", part("text/plain", "cheap pills"), part("text/html", empty), boundary="c")
        for empty in ("", "<body>&nbsp;&zwnj;</body>", "<p hidden>agenda</p>", "<img src=x>")
    ],
    multipart(
        "alternative",
        part("text/html", "<p>cheap</p>"),
        part("text/calendar", "\nSUMMARY:pills"),
        boundary="c",
    ),
]


@pytest.mark.parametrize("content", SLOPPY_PARTS, ids=lambda content: content[12:90])
def test_a_part_is_read_as_readers_read_it(content):
    assert read(content).text.split() == ["cheap", "pills"]
    assert read(multipart("mixed", content)).text.split() == ["cheap", "pills"]


def test_a_picture_is_image_only_whatever_its_plain_alternative_says():
    message = read(
        multipart("alternative", part("text/plain", "agenda " * 50), part("text/html", "<img src=x>"))
    )
    assert "image-only" in html()(message)


@pytest.mark.parametrize("options", [[], ["-stream"]])
@pytest.mark.parametrize("padding", [0, 1_000_000])
def test_text_is_read_inside_an_opaque_signature(tmp_path, options, padding):
    certificate, key = make_certificate(tmp_path, "a")
    sign = ["openssl", "cms", "-sign", "-nodetach", "-signer", certificate, "-inkey", key, *options]
    inner = multipart("mixed", part("text/html", "<p>cheap pills"), part("image/png", "x\n" * padding))
    message = Message(subprocess.check_output(sign, input=inner.encode()))
    assert (message.text, [each.mimetype for each in message.attachments]) == ("cheap pills", ["image/png"])


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("cp949", "cp949", "똠방각하"),
        ("MS949", "cp949", "똠방각하"),
        ("cp932", "cp932", "おめでとう"),
        ("ISO-2022-KR", "iso2022_kr", "무료"),
        ("UTF-7", "utf-7", "Grüße"),
        ("unicode-1-1-utf-7", "utf-7", "Grüße"),
        ("cp850", "cp850", "Grüße"),
        ("us-ascii", "utf-8", "Grüße"),
        ("", "cp1252", "Grüße für 5 €"),
        ("zlib", "cp1252", "Grüße"),
    ],
)
def test_charsets_that_only_mail_uses(label, codec, text):
    word = f"=?{label or 'unknown-8bit'}?b?{base64.b64encode(text.encode(codec)).decode()}?="
    message = Message(
        f"Subject: {word}\nContent-Type: text/plain; charset={label}\n\n".encode() + text.encode(codec)
    )
    assert (message.subject, message.text) == (text, text)


@pytest.mark.parametrize("meta", ['<meta charset="koi8-r">', '<META content="text/html; charset=KOI8-R">'])
def test_a_page_may_name_its_own_charset_unless_the_header_does(meta):
    assert Message(f"Content-Type: text/html\n\n{meta}приз".encode("koi8-r")).text == "приз"
    assert Message(f"Content-Type: text/html; charset=utf-8\n\n{meta}приз".encode()).text == "приз"


@pytest.mark.parametrize(
    ("written", "subject"),
    [
        (b"Gl=?utf-8?q?=C3=BC?=ck", "Glück"),
        (b"=?utf-8?b?R2zDvGNrIQ?=", "Glück!"),
        (b"=?utf-8?q?Gl=C3?=\n =?UTF-8?b?vGNr?= dir", "Glück dir"),
        (b"=?iso-8859-1?q?viel Gl=FCck?=", "viel Glück"),
        ("Glück".encode(), "Glück"),
        ("现金大奖".encode("gbk"), "现金大奖"),
        (b"[SUSPECTED SPAM]=?utf-8?q?Gl=C3=BCck?=", "Glück"),
        *[
            (f"{tag} hi".encode(), "hi")
            for tag in (
                "[EXTERNAL] [SPAM]",
                "EXTERNAL:",
                "[Ext]",
                "[SPAM-High]",
                "[acme-spam]",
                "[Phishing]",
                "*****SPAM*****",
            )
        ],
        *[
            (f"{tag} hi".encode(), f"{tag} hi")
            for tag in (
                "[spamassassin-users]",
                "[Spambayes]",
                "[SPAM-L]",
                "[junkyard]",
                "[anti-spam]",
                "[extras]",
            )
        ],
    ],
)
def test_a_subject_is_what_its_sender_wrote(written, subject):
    assert Message(b"Subject: " + written + b"\nContent-Type: text/plain; charset=gbk\n\n").subject == subject


@pytest.mark.parametrize("line", ["pills", "Winner: you", "http://win.example/"])
def test_a_line_right_after_a_part_s_header_is_its_text(line):
    assert read(multipart("mixed", f"Content-Type: text/plain\n{line}")).text == line


@pytest.mark.parametrize("line", ["charset=utf-8", "stray words"])
def test_a_line_that_lacks_its_leading_space_does_not_end_a_part_s_header(line):
    content = part("text/plain;", BASE64, f"{line}\nContent-Transfer-Encoding: base64\n")
    assert read(multipart("mixed", content)).text == "cheap pills"


def test_each_of_many_blank_alternatives_is_examined_once(monkeypatch):
    examined = []
    monkeypatch.setattr("mailfilter.mail.content.is_blank", lambda text: not examined.append(text))
    _ = read(multipart("alternative", *[part("text/plain", " ")] * 100)).text
    assert len(examined) == 100


def test_the_empty_part_that_mailman_adds_is_no_reason_to_rewrite_the_header():
    empty = "Content-Type: text/plain\nMIME-Version: 1.0\nContent-Disposition: inline\n\n"
    body = f"--==1==\n{empty}\n--==1==\n\ncheap pills\n--==1==--\n"
    message = read(part('multipart/mixed; boundary="==1=="', body))
    assert message.header("content-type") == 'multipart/mixed; boundary="==1=="'
    assert message.text == "cheap pills"
