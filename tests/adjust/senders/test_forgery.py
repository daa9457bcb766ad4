import pytest

from tests.support.office import ANN, BOB, Office, failing, letter, named, passing, ruled, unknown

GOOD, FORGED, FAILED = ("ham", "vote"), ("spam", "forged-own-domain"), ("spam", "dmarc-fail")
LIST = {"list_id": "<dev.lists.example>", "list_post": "<mailto:dev@lists.example>"}
BANK = "clerk@bank.example"


@pytest.mark.parametrize(
    ("author", "facts", "expected"),
    [
        (BANK, failing("bank.example"), FAILED),
        (BANK, failing("bank.example", "quarantine"), FAILED),
        (BANK, failing("bank.example", "none"), GOOD),
        (BANK, unknown("bank.example"), GOOD),
        (BOB, failing("example.com", "none"), FORGED),
        (BOB, {"dmarc:fail": "example.com"}, FORGED),
        ("it@desk.example.com", {"spf:pass": "evil.example", "dmarc:none": "desk.example.com"}, FORGED),
        (BOB, passing("example.com"), GOOD),
        (BOB, {"spf:pass": "bounces.example.com", "dmarc:none": "example.com"}, GOOD),
        (BOB, {}, GOOD),
        (BOB, {"dkim:none": ""}, GOOD),
        (BOB, {"spf:fail": "example.com", "dkim:temperror": "example.com"}, GOOD),
        (BOB, {"spf:fail": "example.com", "dkim:temperror": "evil.example"}, FORGED),
        (f"x@evil.example\r\nFrom: {BOB}", {"spf:pass": "evil.example", "from:ambiguous": ""}, FORGED),
        (f"Lee, Bob <{BOB}>", {"spf:pass": "example.com", "from:ambiguous": ""}, GOOD),
        (f"{BOB}\r\nDKIM-Signature: d=example.com", {"spf:pass": "mailer.example"}, GOOD),
        ("bob@notexample.com", unknown("notexample.com"), GOOD),
    ],
)
def test_only_a_settled_failure_is_a_forgery(office, author, facts, expected):
    assert ruled(office.receive(letter(author), facts)) == expected


@pytest.mark.parametrize(
    "client", ["127.0.0.1", "::1", "192.168.1.20", "10.1.2.3", "100.101.1.2", "fd00::5", "fe80::5"]
)
def test_cron_and_printers_forge_nothing(office, client):
    assert ruled(office.receive(letter("root@example.com"), unknown("example.com"), client=client)) == GOOD


def test_what_a_verifier_says_of_its_own_host_is_believed(office):
    assert ruled(office.receive(letter(BOB), failing("example.com"), client="127.0.0.1")) == FORGED


@pytest.mark.parametrize(
    ("forwarder", "via", "envelope"),
    [
        ("192.0.2.0/24", None, {}),
        ("alumni.example", "srs.alumni.example", {}),
        ("alumni.example", None, {"client_name": "out.alumni.example"}),
    ],
)
def test_a_configured_forwarder_explains_a_failure_for_its_own_users(tmp_path, forwarder, via, envelope):
    office = Office(tmp_path, recipients={ANN: {"forwarders": [forwarder]}})
    message = letter(BANK), failing("bank.example", via=via)
    assert named(decision := office.receive(*message, **envelope)) == {"forwarded": 0}
    assert ruled(decision) == GOOD
    assert ruled(office.receive(*message, to=BOB, **envelope)) == FAILED


def test_claiming_a_forwarder_explains_nothing(tmp_path):
    office = Office(tmp_path, forwarders=["alumni.example"])
    claims = {"sender": "x@alumni.example", "helo": "alumni.example"}
    assert ruled(office.receive(letter(BANK), failing("bank.example"), **claims)) == FAILED


def test_a_list_that_the_recipient_writes_to_explains_a_failure(office):
    office.send("dev@lists.example")
    post = letter(BANK, **LIST)
    assert ruled(office.receive(post, failing("bank.example", via="lists.example"))) == GOOD
    assert ruled(office.receive(post, failing("bank.example", via="lists.example"), to=BOB)) == FAILED
    assert ruled(office.receive(post, failing("bank.example", via="evil.example"))) == FAILED


@pytest.mark.parametrize(
    ("headers", "via", "envelope", "earlier"),
    [
        (LIST, "lists.example", {}, {"spf:pass": "lists.example"}),
        ({}, "alumni.example", {"sender": "SRS0=x=y=a@alumni.example"}, {"spf:pass": "alumni.example"}),
        ({}, None, {}, {"spf:fail": "shop.example", "dkim:pass": "shop.example"}),
    ],
)
def test_a_route_in_use_explains_a_failure_but_forgeries_make_none(office, headers, via, envelope, earlier):
    def broken(author):
        facts = failing(author.partition("@")[2], via=via)
        return ruled(office.receive(letter(author, **headers), facts, **envelope))

    assert [broken(BANK) for _ in range(4)] == [FAILED] * 4
    for _ in range(3):
        office.receive(letter("a@shop.example", **headers), earlier, **envelope)
    assert (broken(BANK), broken(BOB)) == (GOOD, FORGED)
    office.receive(letter("a@shop.example", **headers), earlier, days_ago=8, **envelope)
    assert broken(BOB) == GOOD


def test_a_colleagues_own_post_may_come_back_broken(office):
    office.send("dev@lists.example", BOB, message_id="<1@example.com>")
    facts = failing("example.com", via="lists.example")
    assert ruled(office.receive(letter(BOB, message_id="<1@example.com>"), facts)) == GOOD
    assert ruled(office.receive(letter(BOB, message_id="<2@example.com>"), facts)) == FORGED


def test_a_domain_that_always_authenticated_is_doubted_when_it_stops(office):
    office.establish(BANK)
    for _ in range(2):
        assert named(office.receive(letter(BANK), unknown("bank.example"))) == {"stopped-authenticating": 2.5}
    office.receive(letter(BANK), unknown("bank.example"), days_ago=20)
    assert named(office.receive(letter(BANK), unknown("bank.example"))) == {}
