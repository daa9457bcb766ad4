"""Allow and block lists, and who a message claims and proves to be from."""

import ipaddress
from collections.abc import Iterable, Iterator
from functools import cached_property

from mailfilter.config.policy import Party
from mailfilter.mail.message import Message
from mailfilter.policy.authentication import proven_senders
from mailfilter.policy.decision import Envelope, readable

IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address
LONGEST_DOMAIN = 255


def ip_address(text: str | None) -> IpAddress | None:
    """Read an address as sockets, XFORWARD and milters give it; None if it is none."""
    try:
        address = ipaddress.ip_address((text or "").lower().removeprefix("ipv6:"))
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def names_of(address: str) -> Iterator[str]:
    """What a config may call a lower-case address or domain, nearest first."""
    local, at, domain = address.removesuffix(".").rpartition("@")
    if at:
        yield f"{local}@{domain}"
        if "+" in local:
            yield f"{local.partition('+')[0]}@{domain}"
    domain = domain[-LONGEST_DOMAIN:]
    while domain:
        yield domain
        domain = domain.partition(".")[2]


class PartyList:
    def __init__(self, parties: list[Party]) -> None:
        self._networks = [party.network for party in parties if party.network]
        self._names = {str(party) for party in parties if not party.network}

    def __bool__(self) -> bool:
        return bool(self._networks or self._names)

    def holds(self, client: IpAddress | None, senders: Iterable[str]) -> bool:
        if client and any(client in network for network in self._networks):
            return True
        return any(not self._names.isdisjoint(names_of(sender)) for sender in senders)


class Origin:
    """Each fact is worked out only if a list asks for it."""

    def __init__(self, message: Message, envelope: Envelope, verifiers: frozenset[str]) -> None:
        self._message, self._envelope, self._verifiers = message, envelope, verifiers

    @cached_property
    def client(self) -> IpAddress | None:
        return ip_address(self._envelope.client)

    @cached_property
    def claimed(self) -> list[str]:
        """The author and the envelope sender."""
        senders = self._message.sender, readable(self._envelope.sender).lower()
        return [sender for sender in senders if "@" in sender]

    @cached_property
    def proven(self) -> list[str]:
        if not self._verifiers or self._envelope.unchecked_headers:
            return []
        return proven_senders(self._message.raw, self._envelope.sender, self._verifiers)
