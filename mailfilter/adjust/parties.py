"""Matching a client or a sender against a list of networks, addresses and domains from the config."""

import ipaddress
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from mailfilter.config.policy import Party
from mailfilter.mail.recipients import names_of

IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address
_PRIVATE = "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 169.254.0.0/16 fc00::/7 fe80::/10"
_PRIVATE_NETWORKS = [ipaddress.ip_network(each) for each in _PRIVATE.split()]


@lru_cache(maxsize=1024)
def ip_address(text: str | None) -> IpAddress | None:
    """Read an address as sockets, XFORWARD and milters give it; None if it is none."""
    try:
        address = ipaddress.ip_address((text or "").lower().removeprefix("ipv6:"))
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_private(address: IpAddress) -> bool:
    """Whether it belongs to a LAN or a VPN. The library's `is_private` differs, and leaves out Tailscale."""
    return any(address in network for network in _PRIVATE_NETWORKS)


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
