import pytest

from mailfilter.adjust.senders.lookalikes import Likeness, ends, likeness
from tests.support.office import BOB, Office, failing, letter, named, passing, ruled, unknown

GOOD, IMPOSTOR = ("ham", "vote"), ("spam", "impersonation")


@pytest.mark.parametrize(
    "name",
    [
        "Dana Whitfield",
        '"WHITFIELD, Dana"',
        '"Dr. Dana K. Whitfield"',
        '"Dana Whitfield (CEO)"',
        '"CEO: Dana Whitfield"',
        "Dana Whitfield - Example Ltd",
        '"Dana Whitfield, Example Ltd"',
        "Dаnа Whit\u200bfiеld",
        "=?utf-8?q?D=C3=A1na_Whitfie1d?=",
        '"dana@example.com"',
    ],
)
@pytest.mark.parametrize("domain", ["gmail.com", "evil.example"])
def test_one_of_our_names_on_a_strangers_address_is_spam(office, name, domain):
    assert ruled(office.receive(letter(f"{name} <boss@{domain}>"), passing(domain))) == IMPOSTOR


@pytest.mark.parametrize(
    "author",
    [
        "Dana Whitfield <dana@example.com>",
        "Dana Whitfield <d.whitfield@example.com>",
        "Dana <dana@other.example>",
        "Mary Dana Whitfield <mary@other.example>",
        "Dana Whitfield via dev <dev@lists.example>",
        '"Dana Whitfield, Lakeside Realty" <dana@lakeside.example>',
        '"Dana Whitfield (Tracker)" <noreply@tracker.example>',
    ],
)
def test_other_people_and_services_that_say_so_are_not(office, author):
    assert ruled(office.receive(letter(author), passing(author.partition("@")[2][:-1]))) == GOOD


def test_a_listed_private_address_is_hers_unless_it_is_forged(tmp_path):
    office = Office(
        tmp_path, own_people=["Dana Whitfield <dana@example.com>", "Dana Whitfield <dw@gmail.com>"]
    )
    assert ruled(office.receive(letter("Dana Whitfield <dw@gmail.com>"), passing("gmail.com"))) == GOOD
    assert ruled(office.receive(letter("Dana Whitfield <dw2@gmail.com>"), passing("gmail.com"))) == IMPOSTOR
    assert (
        ruled(office.receive(letter("Dana Whitfield <dw@gmail.com>"), failing("gmail.com", "none")))
        == IMPOSTOR
    )


def test_a_namesake_whom_we_wrote_to_is_no_stranger(office):
    office.send("dana@other.example", BOB)
    namesake = letter("Dana Whitfield <dana@other.example>")
    for facts in ({}, unknown("other.example"), passing("other.example")):
        assert ruled(office.receive(namesake, facts)) == GOOD
    assert ruled(office.receive(namesake, failing("other.example", "none"))) == IMPOSTOR


def test_an_established_service_may_use_her_name_but_an_impostor_never_becomes_one(office):
    office.establish("notifications@forge.example")
    assert (
        ruled(
            office.receive(letter("Dana Whitfield <notifications@forge.example>"), passing("forge.example"))
        )
        == GOOD
    )
    for days_ago in (60, 40, 20, 0):
        decision = office.receive(
            letter("Dana Whitfield <x@evil.example>"), passing("evil.example"), days_ago=days_ago
        )
        assert ruled(decision) == IMPOSTOR


def test_a_known_name_on_a_new_address_is_evidence(office):
    office.send("Omar Haddad <omar@northwind.example>")
    assert named(office.receive(letter("Omar Haddad <omar.h@gmail.com>"))) == {"known-name": 2.5}
    assert named(office.receive(letter("Omar Haddad <omar.h@gmail.com>"), to=BOB)) == {}
    assert named(office.receive(letter("Omar Haddad <oh@northwind.example>"))) == {}


def test_look_alikes_of_our_domain_and_of_a_correspondents_are_evidence(office):
    office.send("omar@northwind.example")
    office.send("eve@southwind.example")
    assert named(office.receive(letter("it@examp1e.com"))) == {"look-alike": 4.5}
    assert named(office.receive(letter("omar@mail.nortwind.example"))) == {"look-alike": 4.5}
    assert named(office.receive(letter("omar@nortwind.example"), to=BOB)) == {}
    assert named(office.receive(letter("sales@northwind.example"))) == {}
    office.establish("news@example.net")
    assert "look-alike" not in named(office.receive(letter("news@example.net"), passing("example.net")))


@pytest.mark.parametrize(
    ("domain", "original", "expected"),
    [
        *[
            (f"{label}.com", "northwind.com", Likeness.MISSPELT)
            for label in (
                "n0rthwind",
                "northvvind",
                "north-wind",
                "onrthwind",
                "northwnid",
                "northwinds",
                "orthwind",
            )
        ],
        ("acrne.com", "acme.com", Likeness.MISSPELT),
        ("асmе.com".encode("idna").decode(), "acme.com", Likeness.MISSPELT),
        ("acmé.com", "acme.com", Likeness.MISSPELT),
        ("acme.co", "acme.com", Likeness.BORROWED),
        ("acme-billing.com", "acme.com", Likeness.BORROWED),
        ("billing-acme.com", "acme.com", Likeness.BORROWED),
        ("acne.com", "acme.com", None),
        ("southwind.com", "northwind.com", None),
        ("ibm.de", "ibm.com", None),
        ("xn--!.com", "acme.com", None),
    ],
)
def test_likeness(domain, original, expected):
    assert likeness(domain, original) is expected
    assert not expected or set(ends(domain)) & set(ends(original))


def test_our_address_or_domain_within_a_strangers_is_evidence(office):
    assert named(office.receive(letter('"it@example.com" <x@relay.example>'))) == {"known-name": 4}
    assert named(office.receive(letter('"bob@example.com via Files" <x@files.example>'))) == {}
    assert named(office.receive(letter("it@example-support.com"))) == {"look-alike": 4}
    assert named(office.receive(letter("it@example.net"))) == {"look-alike": 2}


def test_a_look_alike_earns_nothing_by_quoting_our_message(office):
    office.send("omar@northwind.example", message_id="<1@example.com>")
    hijack = letter("omar@nortwind.example", in_reply_to="<1@example.com>")
    assert named(office.receive(hijack, passing("nortwind.example"))) == {"look-alike": 4.5}


def test_a_name_that_is_made_of_titles_matches_only_itself(tmp_path):
    office = Office(tmp_path, own_people=["Dean Martin <dean@example.com>", "Head Office <hq@example.com>"])
    names = {"Dean Martin": IMPOSTOR, "Head Office": IMPOSTOR, "Martin": GOOD, "Director": GOOD, "": GOOD}
    assert {name: ruled(office.receive(letter(f"{name} <x@other.example>"))) for name in names} == names
