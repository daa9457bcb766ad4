import base64
import random

import pytest

from mailfilter import Message
from mailfilter.mail.markup_budget import parsed_length


def page(source):
    return Message(f"Content-Type: text/html\n\n{source}".encode())


@pytest.mark.parametrize(
    "hiding",
    [
        '<div style="DISPLAY: none">agenda</div>',
        '<div style="display:none"><p hidden>agenda</p></div>',
        "<p hidden>agenda</p>",
        '<p style="color:red; visibility:hidden">agenda</p>',
        '<div style="font-size:0px"><p>agenda</p></div>',
        '<p style="font-size:1px">agenda</p>',
        '<p style="opacity:0">agenda</p>',
        '<p style="max-height:0;overflow:hidden">agenda</p>',
        '<p style="position:absolute;left:-9999px">agenda</p>',
        '<font color="#FFFFFF">agenda</font>',
        '<p style="color:#123;background:#123">agenda</p>',
        '<style>p {margin:0} .x {display:none}</style><p class="y x">agenda</p>',
    ],
)
def test_hidden_text_is_kept_apart(hiding):
    message = page(f"{hiding}<p>pills</p>")
    assert (message.text, message.hidden_text) == ("pills", "agenda")


@pytest.mark.parametrize(
    "source",
    [
        "<title>agenda</title><script>agenda</script><style>agenda</style>pi<!-- agenda -->l<b>l</b>&#115;",
        '<div style="font-size:0"><p style="font-size:14px">pills</p></div>',
        '<table bgcolor="black"><tr><td><font color="white">pills</font></td></tr></table>',
        '<p style="opacity:0.9;font-size:0.9em">pills</p>',
        '<p style="display:none;display:block">pills</p>',
        '<p hidden style="display:block">pills</p>',
        '<style>.x {display:none}</style><p class="x" style="display:block">pills</p>',
        '<style>@media print { .y {color:red} .x {display:none} }</style><p class="x">pills</p>',
        "<div>" * 20_000 + "pills",
        "<p " + " ".join(f"a{number}" for number in range(9000)) + ">pills",
        '<p title="' + "a " * 9000 + '">pills',
    ],
    ids=lambda source: source[:50],
)
def test_visible_text_is_not_taken_for_hidden(source):
    assert page(source).text == "pills"


@pytest.mark.parametrize("separator", [" ", "/", '=""', '=">" ', "='\"><' "])
def test_a_tag_crowded_with_attributes_is_not_parsed(separator):
    crowded = "<p " + "".join(f"a{number}{separator}" for number in range(2000))
    assert parsed_length(f"<b>x</b>{crowded}>", 3000) == len("<b>x</b>")


def test_long_text_and_embedded_pictures_are_parsed():
    picture = base64.b64encode(random.Random(0).randbytes(90_000)).decode()
    source = f'<pre>{"word " * 9000}</pre><img src="data:image/png;base64,{picture}=="><a href="x">y</a>'
    assert parsed_length(source, 3000) == len(source)


def test_blocks_separate_words():
    assert (
        page("one<BR>two<p>three</p><table><tr><td>four<td>five").text.split()
        == "one two three four five".split()
    )
