"""The sections for the front ends and their limits, and the addresses that they are written in."""

import ipaddress
import os
import re
import socket
from pathlib import Path
from typing import Annotated, Literal, Self

from msgspec import Meta, field

from mailfilter.config.section import Section

MEGABYTE = 1 << 20
WIDEST_PEER_PREFIX = 7  # fc00::/7 is the widest network that one site can own

Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0)]
HostName = Annotated[str, Meta(pattern=r"\A[\w-]+(\.[\w-]+)*\Z")]


class Address(str):
    """`HOST:PORT`, `[IPV6]:PORT` or `unix:PATH`. Either `path` or `host` is empty."""

    host: str
    port: int
    path: str

    def __new__(cls, text: str) -> Self:
        self = super().__new__(cls, text)
        match = re.fullmatch(r"unix:(.+)|(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+)):([0-9]{1,5})", self)
        if not match or int(match[4] or 0) > 65535:
            raise ValueError(f"Expected HOST:PORT, [IPV6]:PORT or unix:PATH, got {text!r}")
        self.path, self.host, self.port = match[1] or "", match[2] or match[3] or "", int(match[4] or 0)
        return self


class NextHop(str):
    """`smtp://ADDRESS`, `lmtp://ADDRESS` or `maildir:DIR`. A Maildir has a `folder` and no `address`."""

    protocol: str
    address: Address
    folder: Path

    def __new__(cls, text: str) -> Self:
        self = super().__new__(cls, text)
        if match := re.fullmatch(r"([sl]mtp)://(.+?)/?", self):
            self.protocol, self.address = match[1], Address(match[2])
        elif match := re.fullmatch(r"maildir:(.+)", self):
            self.protocol, self.folder = "maildir", Path(os.path.expanduser(match[1])).absolute()
        else:
            raise ValueError(f"Expected smtp://HOST:PORT, lmtp://HOST:PORT or maildir:DIR, got {text!r}")
        return self


class Peers(str):
    """An IP address or network whose hosts are trusted. A Unix socket's clients count as 127.0.0.1."""

    network: ipaddress.IPv4Network | ipaddress.IPv6Network

    def __new__(cls, text: str) -> Self:
        self = super().__new__(cls, text)
        self.network = ipaddress.ip_network(self, strict=False)
        if self.network.prefixlen < WIDEST_PEER_PREFIX:
            raise ValueError(f"{text} would trust strangers; list your own mail servers")
        return self


LOOPBACK = (Peers("127.0.0.0/8"), Peers("::1"))


class SmtpConfig(Section, frozen=True):
    enabled: bool = True
    """False leaves only the other front ends."""
    listen: Address = Address("127.0.0.1:10025")
    """Takes SMTP, and LMTP from clients that say LHLO."""
    next_hop: NextHop = NextHop("smtp://127.0.0.1:10026")
    """Where mail goes on to, and where `quarantine release` sends it."""
    mode: Literal["before-queue", "after-queue", "mx"] | None = None
    """Where we stand. It must be given before the policy may reject; `after-queue` never does."""
    peers: tuple[Peers, ...] = LOOPBACK
    """Who may connect and use XFORWARD. In `mx` mode anyone may connect."""
    domains: tuple[HostName, ...] = ()
    """In `mx` mode, the only domains that mail is taken for."""
    hostname: HostName = field(default_factory=socket.gethostname)
    """Our name in greetings and in `Received`."""
    tls_certificate: Path | None = None
    """A PEM chain. With it STARTTLS is offered; it is read again whenever it changes."""
    tls_key: Path | None = None
    """The PEM key, unless the certificate's file holds it."""
    next_hop_tls: Literal["none", "encrypt", "verify"] = "none"
    """`encrypt` insists on STARTTLS; `verify` also checks the certificate and its name."""
    next_hop_ca: Path | None = None
    """The PEM certificates that `verify` trusts, in place of the system's."""

    def __post_init__(self) -> None:
        if self.mode == "mx" and not self.domains:
            raise ValueError('mode "mx" needs `domains`, or it would relay for anyone')
        if self.domains and self.mode != "mx":
            raise ValueError('`domains` applies only with mode = "mx"')
        if self.tls_key and not self.tls_certificate:
            raise ValueError("`tls_key` needs `tls_certificate`")
        if self.next_hop_ca and self.next_hop_tls != "verify":
            raise ValueError('`next_hop_ca` applies only with next_hop_tls = "verify"')
        if self.enabled and self.next_hop.protocol != "maildir" and self.next_hop.address == self.listen:
            raise ValueError("`next_hop` is our own `listen` address, so mail would loop")


class MilterConfig(Section, frozen=True):
    listen: Address | None = None
    """Off unless given."""
    peers: tuple[Peers, ...] = LOOPBACK
    """Who may connect."""


class SpamdConfig(Section, frozen=True):
    listen: Address | None = None
    """Off unless given."""
    peers: tuple[Peers, ...] = LOOPBACK
    """Who may connect."""
    tell_peers: tuple[Peers, ...] = ()
    """Which of them may teach the filter, as `spamc -L` does."""


class RspamdConfig(Section, frozen=True):
    listen: Address | None = None
    """Off unless given."""
    peers: tuple[Peers, ...] = LOOPBACK
    """Who may connect."""
    password: str = ""
    """With it, any of them may teach the filter."""
    learn_peers: tuple[Peers, ...] = ()
    """Which of them may teach it without a password."""


class LimitsConfig(Section, frozen=True):
    message_bytes: Count = 128 * MEGABYTE
    """The largest message, after any decompression."""
    header_bytes: Count = MEGABYTE
    """How much of a header section we edit. A larger one is refused, where that bounces nothing."""
    recipients: Count = 1000
    """Per transaction."""
    connections: Count = 4000
    """Open at once, over all front ends. The workers take equal shares."""
    connections_per_peer: Count = 50
    """From one host outside `peers`, in `mx` mode. The workers take equal shares."""
    spool_bytes: Count = 4096 * MEGABYTE
    """Disk for large messages in transit. The workers take equal shares, of one message at least."""
    idle_seconds: Seconds = 300.0
    """How long any client but a milter's may stay silent."""
    message_seconds: Seconds = 3600.0
    """How long a connection may go without completing a message."""
    next_hop_seconds: Seconds = 90.0
    """How long the next hop may take over one step. Postfix waits 100 for a before-queue filter."""
