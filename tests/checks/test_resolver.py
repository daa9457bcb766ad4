import asyncio

import pytest

from mailfilter import DnsDownError
from mailfilter.api.errors import ConfigError
from mailfilter.config import load_config
from mailfilter.config.serving import Address
from mailfilter.dns import resolver as module
from mailfilter.dns.resolver import CachingResolver, resolver_for
from mailfilter.processes import troubles, vitals
from tests.checks.zone import GOOD, RSA, STRANGER, letter
from tests.support.hops import wait_for
from tests.support.servers import free_port


def reported():
    return troubles.reported_by(vitals.own())


@pytest.fixture
def hasty(relay, monkeypatch):
    monkeypatch.setattr(module, "PROBE_SECONDS", 0.01)
    yield CachingResolver([Address(relay.address)], 2.5)
    troubles.clear("dns")


def test_a_question_is_asked_once_for_as_long_as_its_answer_holds(run, relay):
    resolver = CachingResolver([Address(relay.address)], 30)

    async def ask():
        return await asyncio.gather(*[resolver.lookup("hosts.example", "MX") for _ in range(5)])

    assert run(ask()) == run(ask()) == [("mx.hosts.example",)] * 5
    assert [run(resolver.lookup("brief.example", "A")) for _ in range(2)] == [("192.0.2.9",)] * 2
    assert relay.asked == ["hosts.example", "brief.example", "brief.example"]


@pytest.mark.parametrize(
    "name", ["", "a..example", "x" * 64 + ".example", "x." * 200, "\udc80.example", "a\0b"]
)
def test_a_name_that_dns_cannot_hold_does_not_exist(run, resolver, name):
    assert not run(resolver.exists(name))


def test_the_cache_is_bounded(run, dns, monkeypatch):
    monkeypatch.setattr(module, "CACHE_BYTES", 5000)
    resolver = CachingResolver([Address(dns.address)], 30)
    for number in range(50):
        run(resolver.lookup(f"{number}.parked.example", "A"))
    assert 5 < len(resolver._kept) < 15


def test_the_second_server_answers_when_the_first_is_gone(run, dns):
    resolver = CachingResolver([Address(f"127.0.0.1:{free_port()}"), Address(dns.address)], 30)
    assert run(resolver.lookup("mx.hosts.example", "A")) == ("198.51.100.1",)


def test_a_forgers_silent_domain_hides_no_other_result(facts_of, relay, hasty):
    relay.silent_for = "evil.example"
    facts = facts_of(STRANGER.sign(letter()), "eve@evil.example", resolver=hasty)
    assert facts.keys() == {"spf:temperror", "dkim:temperror", "dmarc:fail", "dmarc:policy"}
    assert "dmarc:pass" in facts_of(RSA.sign(letter()), resolver=hasty)
    assert "dns" not in reported()


def test_a_key_that_cannot_be_fetched_is_no_dmarc_failure(facts_of, relay, hasty):
    relay.silent_for = RSA.name
    assert facts_of(RSA.sign(letter()), resolver=hasty)["dmarc:temperror"] == "example.org"


def test_silent_servers_give_no_facts_and_are_not_asked_until_they_are_back(run, facts_of, relay, hasty):
    relay.silent_for = ""
    assert facts_of(RSA.sign(letter()), resolver=hasty) == {}
    assert reported()["dns"] == f"no answer from {relay.address}"
    assert facts_of(letter("ann@trial.example"), "a@soft.example", resolver=hasty) == {}
    assert not {"soft.example", "_dmarc.trial.example"} & set(relay.asked)
    relay.silent_for = None
    wait_for(lambda: "spf:pass" in facts_of(letter(), "a@soft.example", GOOD, resolver=hasty))
    assert "dns" not in reported()


def test_a_closed_port_counts_as_down(run, hasty):
    resolver = CachingResolver([Address(f"127.0.0.1:{free_port()}")], 30)
    with pytest.raises(DnsDownError), asyncio.Runner() as runner:
        runner.run(resolver.lookup("example.org", "TXT"))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("127.0.0.1", "127.0.0.1:53"),
        ("::1", "[::1]:53"),
        ("[::1]:54", "[::1]:54"),
        ("localhost:54", "127.0.0.1:54"),
    ],
)
def test_a_process_has_one_resolver_for_the_servers_in_the_config(given, expected):
    first, second = (resolver_for(load_config(None, {"dns.resolvers": [given]})) for _ in range(2))
    assert first is second and str(first) == expected


@pytest.mark.parametrize(
    ("key", "value", "named"),
    [
        ("dns.resolvers", ["dns.example:53"], "IP address.*dns.resolvers"),
        ("dns.resolvers", "127.0.0.1:53", "dns.resolvers"),
        ("checks.client_lists", ["clients.example"], "need `dns.resolvers`"),
    ],
)
def test_a_bad_setting_is_named(key, value, named):
    with pytest.raises(ConfigError, match=named):
        load_config(None, {key: value})
