"""No damage to a message makes any attribute of `Message` raise."""

import random
import re

import pytest

from mailfilter import Message
from tests.mail.test_forgiving import SLOPPY_PARTS
from tests.mail.test_message import multipart, part, picture

PAGE = """<!DOCTYPE html><html><head><meta charset="utf-8"><title>Offer</title>
<base href="https://shop.example/">
<style media="screen">/* reset */ body{background:#fafafa}
.pre, #top td > a:not(.b)[href]{display:none!important}
@media only screen and (max-width:600px){.pre + p{display:block;font:1.2em/1 "A b"}}
p{color:rgba(1,2,3,.5)}</style>
</head><body text=black><div class=pre style="opacity:0;max-height:0;overflow:hidden">
Preview &zwnj;&#8203;</div>
<table id=top bgcolor="#336699"><tr><td style="font-size:0"><font color=white size=2>Gr&uuml;&#xDF;e</font>
<p style="position:absolute;left:-9999px;color:hsl(0,0%,99%)">far</p>
<a href="claim?a=%41">www.bücher.example</a>
<a href="https://urldefense.proofpoint.com/v2/url?u=http-3A__xn-2D-2Dbcher-2Dkva.example&d=1">
https://b.example</a>
<img src="data:image/png;base64,AAAA"><map><area href="//[::1]/"></map>
</td></tr></table><!-- end --></body></html>
"""
HEADER = (
    'From: "Lee, Ann" (shop) <ann@shop.example>\nReply-To: Team: =?utf-8?q?B=C3=B6b?= <b@c.example>;\n'
    "Subject: [SPAM] =?utf-7?b?R2wrQVB3LWNr?= Grüße\n"
)
SAMPLES = [
    (HEADER + content).encode()
    for content in (
        *[part("text/html; charset=utf-8", PAGE)] * 20,
        *[multipart("alternative", part("text/plain", "hi"), part("text/html", PAGE))] * 10,
        multipart("mixed", picture(90), part("message/rfc822", HEADER + part("text/html", PAGE))),
        *SLOPPY_PARTS,
    )
]
TOKEN = re.compile(rb"\w+|[^\w]", re.S)
ODD = [
    b"\0",
    b"\xff",
    b"\r",
    b"\n\n",
    b"\\",
    b"\\0",
    b"1" * 5000,
    b"1e999",
    b"(" * 2000,
    b"utf-16",
    b"utf-7",
    b"+2AA-",
]
ODD += [b"html", b"frameset", b"template", b"svg", b"&#xD800;", b"<b>" * 3100, b"\xed\xa0\x80", b"=?", b"*"]


def mutated(generator):
    tokens = TOKEN.findall(generator.choice(SAMPLES))
    for _ in range(generator.randint(1, 12)):
        place = generator.randrange(len(tokens) + 1)
        start = generator.randrange(len(tokens) + 1)
        put = generator.choice([[], [generator.choice(ODD)], tokens[start : start + generator.randint(1, 9)]])
        tokens[place : place + generator.choice([0, 1, 1, 8])] = put
    return b"".join(tokens)


def read_everything(message):
    """Every public attribute's value, so that a new one is covered too."""
    values = [getattr(message, name) for name in dir(message) if not name.startswith("_")]
    values += [(link.domain, link.misleads) for link in message.links]
    values += [message.attachment_bytes(each) for each in message.attachments]
    return [*values, message.addresses("reply-to"), message.header("subject")]


@pytest.mark.parametrize("seed", range(3))
def test_no_attribute_raises_and_all_text_can_be_encoded(seed):
    generator = random.Random(seed)
    for _ in range(700):
        values = read_everything(Message(mutated(generator)))
        assert all(value.encode().decode() == value for value in values if isinstance(value, str))
