"""DNS lists of clients and of link domains (RFC 5782)."""

import asyncio
import ipaddress
from time import monotonic

from mailfilter import DnsDownError, Envelope, Facts, Message, Resolver, registered_domain
from mailfilter.builtin.checks.addresses import client_address

LISTINGS = ipaddress.ip_network("127.0.0.0/8")
REFUSALS = [
    ipaddress.ip_network(codes)
    for codes in ("127.0.0.0/31", "127.0.0.255", "127.0.1.255", "127.255.255.0/24")
]
"""What Spamhaus, URIBL, SURBL and DNSWL answer when they will not serve a resolver."""
TEST_SECONDS = 600
MOST_LINKS, MOST_DOMAINS = 500, 10


class BrokenListError(Exception):
    """Nothing that the list says can be believed at present."""


class DnsList:
    """One zone. It is tested every ten minutes, since a dead list may name everybody, or nobody."""

    def __init__(self, resolver: Resolver, zone: str, listed: tuple[str, ...], unlisted: str) -> None:
        """The zone must have one of the names in `listed`, and not `unlisted`."""
        self._resolver, self._zone = resolver, zone
        self._listed, self._unlisted = listed, unlisted
        self._trusted_until = 0.0

    async def among(self, names: list[str]) -> list[str]:
        """Those of `names` that are listed. Raises BrokenListError or DnsError."""
        try:
            if monotonic() >= self._trusted_until:
                await self._test()
            return await self._among(names)
        except DnsDownError:  # the resolver reports that itself
            return []

    async def _test(self) -> None:
        found = await self._among([self._unlisted, *self._listed])
        if self._unlisted in found:
            raise BrokenListError(f"{self._zone} lists {self._unlisted}, which no working list does")
        if not found:
            raise BrokenListError(f"{self._zone} lacks its test entry: it is gone, or ignores our resolver")
        self._trusted_until = monotonic() + TEST_SECONDS

    async def _among(self, names: list[str]) -> list[str]:
        answers = await asyncio.gather(
            *[self._resolver.lookup(f"{name}.{self._zone}", "A") for name in names]
        )
        for code in {ipaddress.IPv4Address(record) for records in answers for record in records}:
            if code not in LISTINGS or any(code in refusal for refusal in REFUSALS):
                self._trusted_until = 0.0
                raise BrokenListError(f"{self._zone} refuses to answer, with the code {code}")
        return [name for name, records in zip(names, answers, strict=True) if records]


class ClientList:
    """Looks the client's address up in a DNS list."""

    def __init__(self, resolver: Resolver, zone: str) -> None:
        self._zone = zone
        self._list = DnsList(resolver, zone, ("2.0.0.127",), "1.0.0.127")

    async def __call__(self, message: Message, envelope: Envelope) -> Facts:
        if envelope.outbound or not (address := client_address(envelope.client)):
            return {}
        name = ipaddress.ip_address(address).reverse_pointer.rsplit(".", 2)[0]
        return {"listed:client": self._zone} if await self._list.among([name]) else {}


class LinkList:
    """Looks the registered domains of the first links up in a DNS list. No link is followed or resolved."""

    def __init__(self, resolver: Resolver, zone: str) -> None:
        self._zone = zone
        # The RFC's test entry, then those that Spamhaus, SURBL and URIBL have.
        entries = ("test", "dbltest.com", "test.surbl.org", "test.uribl.com")
        self._list = DnsList(resolver, zone, entries, "invalid")

    async def __call__(self, message: Message, envelope: Envelope) -> Facts:
        hosts = dict.fromkeys([link.domain for link in message.links[:MOST_LINKS]])
        domains = list(filter(None, dict.fromkeys(map(registered_domain, hosts))))[:MOST_DOMAINS]
        listed = await self._list.among(domains) if domains else []
        return {"listed:link": " ".join([f"{domain}@{self._zone}" for domain in listed])} if listed else {}
