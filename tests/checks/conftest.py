import asyncio

import pytest

from mailfilter import Envelope, Message
from mailfilter.builtin.checks.authentication import Authentication
from mailfilter.config.serving import Address
from mailfilter.dns.resolver import CachingResolver
from tests.checks.zone import OTHER, RECORDS
from tests.support.dns import Dns, Relay


@pytest.fixture(scope="package")
def dns():
    with Dns() as server:
        yield server.start(RECORDS)


@pytest.fixture
def relay(dns):
    with Relay(dns) as relay:
        yield relay


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture(scope="package")
def resolver(dns):
    return CachingResolver([Address(dns.address)], 30)


@pytest.fixture
def facts_of(run, resolver):
    def facts_of(raw, sender="a@none.example", client=OTHER, resolver=resolver, **envelope):
        return run(Authentication(resolver)(Message(raw), Envelope(client=client, sender=sender, **envelope)))

    return facts_of
