import pytest

from mailfilter import DnsError, Envelope, Message
from mailfilter.builtin.checks import lists
from mailfilter.builtin.checks.lists import MOST_DOMAINS, BrokenListError, ClientList, LinkList
from mailfilter.config.serving import Address
from mailfilter.dns.resolver import CachingResolver
from tests.checks.zone import GOOD, OTHER, letter
from tests.support.hops import wait_for


@pytest.fixture
def look_up(run, relay):
    resolver = CachingResolver([Address(relay.address)], 30)

    def look_up(kind, zone, body=b"", **envelope):
        return run(kind(resolver, zone)(Message(letter(body=body)), Envelope(**envelope)))

    return look_up


@pytest.mark.parametrize(
    ("client", "listed"),
    [
        (OTHER, True),
        (f"::ffff:{OTHER}", True),
        ("2001:db8::1", True),
        (GOOD, False),
        ("x", False),
        (None, False),
    ],
)
def test_a_client_is_looked_up(look_up, client, listed):
    expected = {"listed:client": "clients.example"} if listed else {}
    assert look_up(ClientList, "clients.example", client=client) == expected


@pytest.mark.parametrize("client", ["203.0.113.0", "203.0.113.1"])
def test_a_refusal_code_is_never_a_listing(look_up, client):
    with pytest.raises(BrokenListError, match="refuses to answer"):
        look_up(ClientList, "clients.example", client=client)


@pytest.mark.parametrize("kind", [ClientList, LinkList])
@pytest.mark.parametrize(
    ("zone", "cause"),
    [
        ("refusing", "code 127.255.255.254"),
        ("parked", "code 192"),
        ("everybody", "no working"),
        ("gone", "lacks"),
    ],
)
def test_a_broken_list_is_told_nothing_about_the_mail(look_up, relay, kind, zone, cause):
    with pytest.raises(BrokenListError, match=cause):
        look_up(kind, f"{zone}.example", b"http://evil.co.uk/", client=OTHER)
    assert not [name for name in relay.asked if "198" in name or "evil" in name]


def test_links_are_looked_up_by_registered_domain_and_only_in_the_list(look_up, relay):
    links = [
        b"https://a.b.Evil.co.uk/x",
        b"http://192.0.2.1/",
        *(b"http://n%d.example/" % n for n in range(50)),
    ]
    facts = look_up(LinkList, "links.example", b"\r\n".join(links))
    assert facts == {"listed:link": "evil.co.uk@links.example"}
    assert all(name.endswith(".links.example") and "192" not in name for name in relay.asked)
    assert len({name for name in relay.asked if name[0] == "n"}) == MOST_DOMAINS - 1


def test_a_list_that_falls_silent_is_left_out_until_it_answers_again(run, relay, monkeypatch):
    monkeypatch.setattr(lists, "RETEST_SECONDS", 0)
    check = ClientList(CachingResolver([Address(relay.address)], 1), "clients.example")

    def outcome(client):
        try:
            return run(check(Message(letter()), Envelope(client=client)))
        except (BrokenListError, DnsError) as error:
            return str(error)

    wait_for(lambda: outcome(GOOD) == {})
    relay.silent_for = "clients.example"
    clients = (f"10.0.0.{number}" for number in range(256))
    wait_for(lambda: outcome(next(clients)) == "clients.example does not answer")
    relay.silent_for = None
    wait_for(lambda: outcome(OTHER) == {"listed:client": "clients.example"})
