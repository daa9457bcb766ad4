"""Allow and block lists, and who a message claims and proves to be from."""

import ipaddress
from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts, is_authenticated
from mailfilter.config.policy import Party
from mailfilter.mail.message import Message
from mailfilter.mail.recipients import names_of

IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address


def ip_address(text: str | None) -> IpAddress | None:
    """Read an address as sockets, XFORWARD and milters give it; None if it is none."""
    try:
        address = ipaddress.ip_address((text or "").lower().removeprefix("ipv6:"))
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


class PartyList:
    def __init__(self, parties: list[Party]) -> None:
        self._networks = [party.network for party in parties if party.network]
        self._names = {str(party) for party in parties if not party.network}

    def __bool__(self) -> bool:
        return bool(self._networks or self._names)

    def entry_for(self, client: IpAddress | None, senders: Iterable[str]) -> str:
        """The entry that matches, or an empty string."""
        networks = (str(network) for network in self._networks if client and client in network)
        names = (name for sender in senders for name in names_of(sender) if name in self._names)
        return next(chain(networks, names), "")


class Senders:
    """Whom a message is from. Each answer is worked out only if a list asks for it."""

    def __init__(self, message: Message, envelope: Envelope, facts: Facts) -> None:
        self._message, self._envelope, self._facts = message, envelope, facts

    @cached_property
    def client(self) -> IpAddress | None:
        return ip_address(self._envelope.client)

    @cached_property
    def claimed(self) -> list[str]:
        """The author and the envelope sender."""
        senders = self._message.sender, self._envelope.sender.lower()
        return [sender for sender in senders if "@" in sender]

    @cached_property
    def proven(self) -> list[str]:
        """Anyone can send a signed message again in another envelope, so only SPF speaks for that."""
        author, sender = self._message.sender, self._envelope.sender.lower()
        proven = [author] if is_authenticated(author, self._facts) else []
        if sender.rpartition("@")[2] in self._facts.get("spf:pass", "").split():
            proven.append(sender)
        return proven
