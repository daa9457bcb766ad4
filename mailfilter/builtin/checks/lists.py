"""DNS lists of clients and of link domains (RFC 5782)."""

import asyncio
import ipaddress
import os
from time import monotonic

from mailfilter import DnsDownError, DnsError, Envelope, Facts, Message, Resolver, registered_domain
from mailfilter.builtin.checks.addresses import client_address

LISTINGS = ipaddress.ip_network("127.0.0.0/8")
REFUSALS = [
    ipaddress.ip_network(codes)
    for codes in ("127.0.0.0/31", "127.0.0.255", "127.0.1.255", "127.255.255.0/24")
]
"""What Spamhaus, URIBL, SURBL and DNSWL answer when they will not serve a resolver."""
TEST_SECONDS, RETEST_SECONDS = 600, 30
MOST_LINKS, MOST_DOMAINS = 500, 10


class BrokenListError(Exception):
    """Nothing that the list says can be believed at present."""


class DnsList:
    """One zone, used only while it passes its test: a dead list may name everybody, or nobody.

    Only the first messages wait for the test. After that it runs beside the mail.
    """

    def __init__(self, resolver: Resolver, zone: str, listed: tuple[str, ...], unlisted: str) -> None:
        """The zone must have one of the names in `listed`, and not `unlisted`."""
        self._resolver, self._zone = resolver, zone
        self._listed, self._unlisted = listed, unlisted
        self._testing: asyncio.Task[None] | None = None
        self._next_test = 0.0
        self._fault: str | None = None
        """It is empty if the list works, and None until that is known."""

    async def among(self, names: list[str]) -> list[str]:
        """Those of `names` that are listed. Raises BrokenListError or DnsError."""
        if not self._testing or (self._testing.done() and monotonic() >= self._next_test):
            self._testing = asyncio.create_task(self._test())
        if self._fault is None:
            await asyncio.shield(self._testing)
        if self._fault:
            raise BrokenListError(self._fault)
        try:
            return await self._among(names) if self._fault == "" else []
        except DnsDownError:  # the resolver reports that itself
            return []
        except (DnsError, BrokenListError):
            self._next_test = 0.0
            raise

    async def _test(self) -> None:
        # No cache can answer for a new name, so this one shows whether the list itself still does.
        unlisted = [self._unlisted, f"{os.urandom(6).hex()}.invalid"]
        try:
            found = await self._among([*unlisted, *self._listed])
            if not set(found).isdisjoint(unlisted):
                raise BrokenListError(f"{self._zone} lists names that no working list does")
            if not found:
                raise BrokenListError(
                    f"{self._zone} lacks its test entry: it is gone, or ignores our resolver"
                )
            self._fault = ""
        except DnsDownError:
            return
        except DnsError:
            self._fault = f"{self._zone} does not answer"
        except BrokenListError as error:
            self._fault = str(error)
        self._next_test = monotonic() + (RETEST_SECONDS if self._fault else TEST_SECONDS)

    async def _among(self, names: list[str]) -> list[str]:
        answers = await asyncio.gather(
            *[self._resolver.lookup(f"{name}.{self._zone}", "A") for name in names]
        )
        for code in {ipaddress.IPv4Address(record) for records in answers for record in records}:
            if code not in LISTINGS or any(code in refusal for refusal in REFUSALS):
                raise BrokenListError(f"{self._zone} refuses to answer, with the code {code}")
        return [name for name, records in zip(names, answers, strict=True) if records]


class ClientList:
    """Looks the client's address up in a DNS list."""

    def __init__(self, resolver: Resolver, zone: str) -> None:
        self._zone = zone
        self._list = DnsList(resolver, zone, ("2.0.0.127",), "1.0.0.127")

    async def __call__(self, message: Message, envelope: Envelope) -> Facts:
        address = b"" if envelope.outbound else client_address(envelope.client)
        names = [ipaddress.ip_address(address).reverse_pointer.rsplit(".", 2)[0]] if address else []
        return {"listed:client": self._zone} if await self._list.among(names) else {}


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
        listed = await self._list.among(domains)
        return {"listed:link": " ".join([f"{domain}@{self._zone}" for domain in listed])} if listed else {}
