"""The [dns] and [checks] sections."""

import ipaddress
from typing import Annotated, Literal, Self

from msgspec import Meta

from mailfilter.config.ensemble import Part
from mailfilter.config.section import Section
from mailfilter.config.serving import Address, HostName


class DnsServer(Address):
    """`IP:PORT` or `[IPV6]:PORT`, or an IP address alone for port 53. `localhost` is 127.0.0.1."""

    def __new__(cls, text: str) -> Self:
        text = str(text).replace("localhost", "127.0.0.1")
        if ":" not in text:
            text = f"{text}:53"
        elif text.count(":") > 1 and not text.startswith("["):
            text = f"[{text}]:53"
        self = super().__new__(cls, text)
        try:
            ipaddress.ip_address(self.host)
        except ValueError:
            raise ValueError(f"Expected a DNS server's IP address and port, got {text!r}") from None
        return self


class DnsConfig(Section, frozen=True):
    resolvers: tuple[DnsServer, ...] | Literal["system"] = ()
    """The recursive resolvers to ask. Giving any turns on SPF, DKIM and DMARC."""


class ChecksConfig(Section, frozen=True):
    timeout: Annotated[float, Meta(gt=0, le=60)] = 5.0
    """Seconds for which a message waits for its checks. The facts of a later one are absent."""
    client_lists: tuple[HostName, ...] = ()
    """The zones of DNS block lists in which the client's address is looked up."""
    link_lists: tuple[HostName, ...] = ()
    """The zones of DNS block lists in which the domains of links are looked up."""
    clamd: Address | None = None
    """Where ClamAV's daemon listens."""
    plugins: tuple[Part, ...] = ()
    """Checks that plugins offer, each a name or a table of `name` and its options."""
