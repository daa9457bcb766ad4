import pytest

from mailfilter import Message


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


def test_blocks_separate_words():
    assert (
        page("one<BR>two<p>three</p><table><tr><td>four<td>five").text.split()
        == "one two three four five".split()
    )
