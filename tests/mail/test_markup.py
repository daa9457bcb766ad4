import base64
import random

import pytest

from mailfilter import Message
from mailfilter.mail.markup_cost import is_quick

PICTURE = base64.b64encode(random.Random(0).randbytes(150_000)).decode()


def page(source):
    return Message(f"Content-Type: text/html\n\n{source}".encode())


def sheet(css, element='<p class="x">agenda</p>'):
    return f"<style>{css}</style>{element}"


@pytest.mark.parametrize(
    "hiding",
    [
        '<div style="DISPLAY: none">agenda</div>',
        '<div style="display:none"><p hidden>agenda</p></div>',
        '<div style="display:/**/none"><p style="display:block">agenda</p></div>',
        '<p style="d\\69splay:none">agenda</p>',
        '<p style="display:none!important;display:block">agenda</p>',
        "<p hidden>agenda</p>",
        '<p style="color:red; visibility:hidden">agenda</p>',
        '<div style="font-size:0px"><p>agenda</p></div>',
        '<div style="font-size:0"><span style="line-height:0;font-size:2em">agenda</span></div>',
        '<p style="font-size:1px">agenda</p>',
        '<p style="font-size:2%">agenda</p>',
        '<p style="font:0/0 a">agenda</p>',
        '<p style="opacity:0">agenda</p>',
        '<p style="opacity:.01">agenda</p>',
        '<p style="transform:scale(0)">agenda</p>',
        '<p style="position:absolute;clip:rect(0,0,0,0)">agenda</p>',
        '<!DOCTYPE html><div style="color:#fff"><table><td>agenda</table></div>',
        '<p style="max-height:0;overflow:hidden">agenda</p>',
        '<p style="position:absolute;left:-9999px">agenda</p>',
        '<p style="text-indent:-9999px">agenda</p>',
        '<font color="#FFFFFF">agenda</font>',
        '<font color="fefefe"><b>agenda</b></font>',
        '<p style="color:rgb(250, 250, 252)">agenda</p>',
        '<p style="color:hsl(0,0%,99%)">agenda</p>',
        '<p style="color:snow">agenda</p>',
        '<p style="color:rgba(0,0,0,0)">agenda</p>',
        '<p style="color:transparent">agenda</p>',
        '<p style="color:#123;background:#123">agenda</p>',
        '<p style="background:black">agenda</p>',
        '<table><tr><td bgcolor="navy"><span style="color:#000080">agenda</span></table>',
        '<table bgcolor="#336699"><tr><td><font color="#336698">agenda</font></table>',
        '<div style="color:#fff"><a href="x" style="color:inherit">agenda</a></div>',
        sheet("p {margin:0} .x {display:none}", '<p class="y x">agenda</p>'),
        sheet("p.x{display:none}"),
        sheet("h1, .y ,.x{display:none}"),
        sheet("/* } */ .x{/* a */display:none}"),
        sheet("<!-- .x{display:none} -->"),
        sheet('@import "a.css"; .y{content:"}"} .x{display:none}'),
        sheet("[class~=x]{display:none}"),
        sheet("p:first-child{display:none}", "<div><p>agenda</p></div><br>"),
        sheet("#top div > b{display:none}", '<div id="top"><div><div><b>agenda</b></div></div></div>'),
        sheet("h1 + div{display:none}", "<h1></h1> <div>agenda</div>"),
        sheet("p.x{display:none} .x{display:block}"),
        sheet(".x{display:none!important}", '<p class="x" style="display:block">agenda</p>'),
        sheet(".x{display:none} .y .x{display:block}"),
        sheet(".x{display:none} @media print{.x{display:block}}"),
        sheet("@media screen and (min-width:1px){.x{display:none}}"),
        sheet(".x{color:#fff} body{background:#fff} .unused{background:#000}"),
        sheet("div{background:#123} .x{color:#123}", '<div><p class="x">agenda</p></div>'),
        sheet(".x{font-size:0}"),
        "<table>" + "<tr><td>&nbsp;</td></tr>" * 1500 + '</table><p style="display:none">agenda</p>',
        f'<img src="data:image/png;base64,{PICTURE}"><p style="display:none">agenda</p>',
    ],
    ids=lambda source: source[:70],
)
def test_hidden_text_is_kept_apart(hiding):
    message = page(f"{hiding}<p>pills</p>")
    assert (message.text, message.hidden_text) == ("pills", "agenda")


PILLS = '<p class="x">pills</p>'


@pytest.mark.parametrize(
    "source",
    [
        "<title>agenda</title><script>agenda</script><style>agenda</style>pi<!-- agenda -->l<b>l</b>&#115;",
        'pi<div style="display:inline">l</div><br style="display:none">ls',
        '<div style="font-size:0"><p style="font-size:14px">pills</p></div>',
        '<div style="font-size:0"><font size="3">pills</font></div>',
        '<div style="font-size:1px"><p style="font-size:1400%">pills</p></div>',
        '<div style="font-size:0"><p style="font:bold 14px/1 Arial">pills</p></div>',
        '<div style="visibility:hidden"><p style="visibility:visible">pills</p></div>',
        '<table bgcolor="black"><tr><td><font color="white">pills</font></td></tr></table>',
        '<table background="a.png"><tr><td><font color="white">pills</font></td></tr></table>',
        '<p style="color:#fff;background:url(a.png) #fff">pills</p>',
        '<p style="color:#fff;text-shadow:0 0 2px #000">pills</p>',
        '<p style="color:transparent;background:red;background-clip:text">pills</p>',
        '<div style="color:#fff"><a href="x">pills</a></div>',
        '<p style="color:#ccc">pills</p>',
        '<div style="color:#fff"><table><td>pills</table></div>',
        '<p style="color:var(--ink)">pills</p>',
        '<p style="opacity:0.9;font-size:0.9em">pills</p>',
        '<p style="opacity:0;animation:appear 1s forwards">pills</p>',
        '<p style="display:none;display:block">pills</p>',
        "<p style=\"font-family:'a;display:none;'\">pills</p>",
        '<p style="mso-display:none;left:-9999px">pills</p>',
        '<span style="height:0;overflow:hidden">pills</span>',
        '<div style="margin-left:-9999px"><p style="margin-left:9999px">pills</p></div>',
        '<p hidden style="display:block">pills</p>',
        '<font color="x;display:none">pills</font>',
        sheet(".x {display:none}", '<p class="x" style="display:block">pills</p>'),
        sheet("@media print { .y {color:red} .x {display:none} }", PILLS),
        '<style media="print">.x{display:none}</style>' + PILLS,
        sheet("@media (max-width:600px){.x{display:none}}", PILLS),
        sheet(".x{display:none} @media (max-width:600px){.x{display:block}}", PILLS),
        sheet(".x{display:none} .x{display:block}", PILLS),
        sheet("p.x{display:block} .x{display:none}", PILLS),
        sheet(".x{display:none} body *{display:block!important}", PILLS),
        sheet(".x{display:none} .x:not(div p){display:block}", PILLS),
        sheet(".x{display:block!important}", '<p class="x" style="display:none">pills</p>'),
        sheet(".x, :no-such {display:none}", PILLS),
        sheet(".x:hover, .x::before, div .x {display:none}", PILLS),
        sheet("/* .x{display:none} */", PILLS),
        sheet("} .x{display:none} a; .x{display:none}", PILLS),
        sheet(".x{display:none} @media print{ /*", sheet(".x{display:block}", PILLS)),
        sheet("p{color:#222}", f'<div style="color:#fff">{PILLS}</div>'),
        sheet("p{font-size:14px}", f'<div style="font-size:0">{PILLS}</div>'),
        sheet("body{background:#000}", f'<div style="color:#fff">{PILLS}</div>'),
        sheet("div{background-image:url(a.png)}", f'<div style="color:#fff">{PILLS}</div>'),
        "<div>" * 20_000 + "pills",
        "<p " + " ".join(f"a{number}" for number in range(9000)) + ">pills",
        '<p title="' + "a " * 9000 + '">pills',
    ],
    ids=lambda source: source[:90],
)
def test_visible_text_is_not_taken_for_hidden(source):
    message = page(source)
    assert (message.text, message.hidden_text) == ("pills", "")


@pytest.mark.parametrize(
    "source",
    [
        '<html style="opacity:0"><body>pills',
        "<style>*{display:none}</style>pills",
        "<title>pills",
        "<!-- pills",
        "<frameset>pills",
        "<template>pills</template>",
        '<div style="font-size:0">pills</div>.',
        "<p>&bull; -- &hellip;</p><p hidden>pills</p>。",
    ],
)
def test_no_trick_leaves_a_page_textless(source):
    assert page(source).text == "pills"


@pytest.mark.parametrize(("source", "text"), [("<p>???</p>", "???"), ("<p hidden>agenda</p>👍", "👍")])
def test_punctuation_that_hides_no_words_stays_and_so_does_an_emoji(source, text):
    assert page(source).text == text


def test_plain_text_of_punctuation_alone_stays():
    assert Message(b"Subject: hi\n\n:-)").text == ":-)"


@pytest.mark.parametrize(
    "padding",
    [
        f'<img src="data:image/png;base64,{PICTURE}">',
        f'<img src="data:image/png;base64,{PICTURE * 15}">',
        "<style>" + "".join(f".c{number}{{margin:{number}px}}\n" for number in range(9000)) + "</style>",
        f"<!--\n{PICTURE}\n-->",
        "<table>" + "<tr><td></td></tr>" * 9000 + "</table>",
        "<br>" * 50_000,
        "<b a=1>" * 9000,
        "&nbsp;&zwnj; " * 20_000,
        "<b></b>" * 4000 + "<p hidden>&#" + "1" * 5000 + ";</p>",
    ],
    ids=lambda padding: padding[:30],
)
def test_padding_does_not_use_up_the_budget(padding):
    ending = '<p>cheap</p>pi<b>ll</b>s <a href="http://win.example/">here</a><style>.k{color:red}</style>'
    message = page(padding + ending)
    assert message.text.split() == ["cheap", "pills", "here"]
    assert [link.domain for link in message.links] == ["win.example"]


def test_text_between_two_large_pictures_is_read():
    picture = f'<img src="data:image/png;base64,{PICTURE}">'
    assert page(f"{picture}pills{picture}").text == "pills"


def names(count, separator=" "):
    return "".join(f"a{number}{separator}" for number in range(count))


@pytest.mark.parametrize(
    "source",
    [
        *[f"<p {names(6000, separator)}>" for separator in (" ", "/", '=""', '=">" ', "='\"><' ")],
        "<div>" * 9000,
        "<p>" + "".join(f"<b a={number}>" for number in range(500)) + "<p>x" * 500,
        f'<p><A x="><" {names(300)}>' + "<p>x" * 1000,
        "".join(f"<body a{number} b{number}>" for number in range(2000)),
        "".join(f"<p {names(30, f'x{number} ')}>" for number in range(1500)),
    ],
    ids=lambda source: source[:30],
)
def test_markup_that_costs_the_parser_quadratic_time_is_recognised(source):
    assert not is_quick(source.encode(), 1)


def test_long_text_and_embedded_pictures_are_parsed():
    source = f'<pre>{"word " * 9000}</pre><img src="data:image/png;base64,{PICTURE}=="><a href="x">y</a>'
    assert is_quick(source.encode(), 1)


def test_blocks_separate_words():
    source = 'one<BR>two<p>three</p>four<a style="display:block">five</a><table><tr><td>six<td>seven'
    assert page(source).text.split() == "one two three four five six seven".split()
