from email.message import EmailMessage

import pytest

from mailfilter import Message
from mailfilter.api.errors import ConfigError
from tests.support.mail import compose


@pytest.fixture
def found(registry):
    def extract(name, text, kind="plain", **options):
        headers = f"Content-Type: text/{kind}; charset=utf-8\n"
        raw = text if isinstance(text, bytes) else compose("a@example.org", "Hello", text, headers=headers)
        features = registry.build("extractor", {"name": name, **options})(Message(raw))
        return features if isinstance(features, dict) else list(features)

    return extract


@pytest.mark.parametrize(
    ("name", "variant", "text", "expected"),
    [
        ("urls", "whole", "See http://Shop.example/a?b=1.", ["http://Shop.example/a?b=1"]),
        ("urls", "domain", "See http://Shop.example/a, www.b.example", ["shop.example", "www.b.example"]),
        ("addresses", "whole", "Ask Ann+x@Mail.example. Or me@home", ["ann+x@mail.example"]),
        ("hashtags", "whole", "#Win bug #12 a#b x/#c &#x20; (#löß)", ["#win", "#löß"]),
        ("mentions", "whole", "Hi @Ann. Not a@b.example nor @b.example", ["@ann"]),
        ("emoticons", "whole", "Yes :) no:-( http://x c:\\ 👍🏽 a :Dog", [":)", ":-(", "👍"]),
        ("emoticons", "mood", ":) :D (: 😀", ["happy"] * 4),
        ("emoticons", "mood", ":( :'( ): 😭", ["sad"] * 4),
        ("emoticons", "mood", ":P 🚗", ["other"] * 2),
        ("times", "written", "At 3:05 PM or 9am", ["3:05 pm", "9am"]),
        (
            "times",
            "24-hour",
            "3:05 PM, 12am, 12 p.m., 7.30pm, 23:59:01",
            ["15:05", "00:00", "12:00", "19:30", "23:59"],
        ),
        ("times", "hour", "3:05 PM, but not 12.50, 25:00, 1:234, 13pm or 5 amps", ["15"]),
        ("dates", "written", "On 3rd March 2024.", ["3rd march 2024"]),
        (
            "dates",
            "day-month-year",
            "2024-03-02, 2/3/24, 02.03.2024, Mar. 2, 2024, 2nd of March 2024, 2-Mar-2024",
            ["02-03-2024"] * 6,
        ),
        ("dates", "day-month-year", "12/25/99, not 31/02/2024 or 1.2.3.2024", ["25-12-1999"]),
        ("dates", "month-year", "September 9 2001", ["09-2001"]),
        ("dates", "year", "9 Sept 2001", ["2001"]),
    ],
)
def test_variants(found, name, variant, text, expected):
    assert found(name, text, variant=variant) == expected


@pytest.mark.parametrize("name", ["urls", "addresses", "emoticons", "hashtags", "mentions"])
def test_presence_has_two_forms(found, name):
    text = "http://a.example b@c.example :) #tag @ann"
    assert found(name, text, variant="presence") == ["present"]
    assert found(name, "Nothing", variant="presence") == []
    assert found(name, text, variant="presence-absence") == ["present"]
    assert found(name, "Nothing", variant="presence-absence") == ["absent"]


def test_an_ambiguous_date_follows_the_option(found):
    assert found("dates", "01/02/2024 13/02/2024", day_first=False) == ["01-2024", "02-2024"]


def test_a_misspelt_variant_is_refused(found):
    with pytest.raises(ConfigError, match="variant"):
        found("urls", "", variant="domian")


def test_a_link_without_a_host_has_no_domain(found):
    page = '<a href="mailto:a@b.example">Write</a> <a href="http://c.example/">Visit</a>'
    assert found("urls", page, "html") == ["c.example"]


def test_sentences_are_counted(found):
    assert found("sentences", "It costs 3.50 at a.example... Really?! Yes\n\n好。") == {"count": 4, "4-7": 1}
    assert found("sentences", "...") == {"0": 1}


@pytest.mark.parametrize(
    ("page", "trick", "expected"),
    [
        ('Hi <p style="display:none">good words</p>', "hidden-text", True),
        ("Hi <p>good words</p>", "hidden-text", False),
        ('<img src="a.png">', "image-only", True),
        ('<img src="a.png">' + "word " * 40, "image-only", False),
        ('<a href="http://bank.example.net/">https://bank.example/login</a>', "misleading-link", True),
        ('<a href="http://notbank.example/">bank.example</a>', "misleading-link", True),
        ('<a href="http://go.bank.example/">www.bank.example</a>', "misleading-link", False),
        ('<a href="mailto:a@bank.example">bank.example</a>', "misleading-link", False),
        ('<a href="http://bank.example/">Log in</a>', "misleading-link", False),
    ],
)
def test_html_tricks(found, page, trick, expected):
    assert (trick in found("html", page, "html")) is expected


def test_attachments_are_described(found):
    mail = EmailMessage()
    mail.set_content("See the file")
    mail.add_attachment(bytes(4000), "application", "zip", filename="Invoice.PDF.exe")
    assert set(found("attachments", mail.as_bytes())) == {
        "count=1",
        "type=application/zip",
        "kilobytes=4-7",
        "name=invoice.pdf.exe",
        "extension=exe",
        "double-extension",
    }
