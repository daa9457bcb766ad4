from urllib.parse import quote

import pytest

from mailfilter import Link
from tests.mail.test_markup import page

TARGET = "https://docs.example.org/a?b=c"
SAFE_LINK = f"https://nam12.safelinks.protection.outlook.com/?url={quote(TARGET, safe='')}&data=05"


@pytest.mark.parametrize(
    "wrapped",
    [
        SAFE_LINK,
        SAFE_LINK.replace("/?", "?"),
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__docs.example.org_a-3Fb-3Dc&d=DwM",
        f"https://urldefense.proofpoint.com/v1/url?u={quote(TARGET)}&k=x",
        f"https://urldefense.com/v3/__{TARGET}__;!!abc$",
        f"https://urldefense.com/v3/__{SAFE_LINK}__;!!abc$",
        f"https://linkprotect.cudasvc.com/url?a={quote(TARGET)}&c=E",
        f"https://secure-web.cisco.com/1a-b/{quote(TARGET, safe='')}",
    ],
)
def test_a_gateway_s_wrapping_is_undone(wrapped):
    assert page(f'<a href="{wrapped}">plan</a>').links == [Link(TARGET, "plan")]
    assert page(f"see {wrapped.replace('&', '&amp;')}").links == [Link(TARGET)]


@pytest.mark.parametrize(
    ("source", "domains"),
    [
        ('<base href="http://win.example/"><a href="claim">x</a>', ["win.example"]),
        ('<base href="http://[bad"><a href="claim">x</a>', [""]),
        ('<map><area href="http://win.example/"></map>', ["win.example"]),
        ('<a href="win.example.net/x">x</a><a href="page.html">y</a>', ["win.example.net", ""]),
        ('<a href=" ht\ntp:\\\\%77in.example">x</a>', ["win.example"]),
        ('<a href="http://Bücher.example/">x</a>', ["xn--bcher-kva.example"]),
        ('<a href="http://ｗｉｎ。example/">x</a>', ["win.example"]),
        ('<a href="mailto:a@b.example">x</a>', [""]),
        ('<a href="http://win.example/">https://bank.example/</a>', ["win.example"]),
        ('x<p hidden><a href="http://good.example/">y</a></p>', []),
        (
            f'<a href="{SAFE_LINK.replace(".com/", ".com.win.example/", 1)}">x</a>',
            ["nam12.safelinks.protection.outlook.com.win.example"],
        ),
    ],
)
def test_a_link_s_domain_is_where_a_click_leads(source, domains):
    assert [link.domain for link in page(source).links] == domains


@pytest.mark.parametrize(
    ("text", "url", "misleads"),
    [
        ("https://bank.example.com", "win.example.net", True),
        ("bank.com", "http://bank.com.win.example/", True),
        ("bank.co.uk", "http://win.co.uk/", True),
        ("ba\u200bnk.com", "http://192.0.2.1/", True),
        ("www.bank.zip", "http://win.example/", True),
        ("книги.example", "http://win.example/", True),
        ("книги.example", "https://xn--c1ajbfp.example/", False),
        ("www.xn--bcher-kva.example", "https://bücher.example/", False),
        ("shop.example.com", "https://click.example.com/", False),
        (SAFE_LINK, TARGET, False),
        *[(name, TARGET, False) for name in ("minutes.pdf", "photos.zip", "README.md", "Node.js", "J.Smith")],
    ],
)
def test_a_link_misleads_if_its_text_names_another_site(text, url, misleads):
    assert Link(url, text).misleads is misleads
