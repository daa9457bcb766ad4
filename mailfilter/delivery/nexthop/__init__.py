"""Where mail goes after us: an SMTP or LMTP server, or a Maildir."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from mailfilter.config import Config
from mailfilter.delivery.nexthop.folder import FolderHop
from mailfilter.delivery.nexthop.server import ServerHop
from mailfilter.delivery.paths import MailPath
from mailfilter.delivery.reply import HopError, Reply

__all__ = ["Delivery", "Hop", "HopError", "open_hop", "probe"]


class Delivery(Protocol):
    """One client's transactions, in turn. A method returns the next hop's own answer, or raises."""

    async def mail(self, sender: MailPath, client: Mapping[bytes, bytes]) -> Reply:
        """`client` has the XFORWARD attributes of the mail's origin."""

    async def rcpt(self, recipient: MailPath) -> Reply: ...

    async def data(self, content: Iterable[bytes]) -> list[Reply]:
        """A reply for each accepted recipient. Every line of `content` must end in CRLF."""

    def reset(self) -> None:
        """Ends the transaction. It abandons the message, unless `data` has returned."""

    def close(self) -> None:
        """The same, when the client has gone."""


class Hop(Protocol):
    @property
    def offers_dsn(self) -> bool:
        """As far as is known so far."""

    def begin(self) -> Delivery: ...

    async def probe(self) -> str: ...

    def close(self) -> None: ...


def open_hop(config: Config) -> Hop:
    target = config.smtp.next_hop
    return FolderHop(target.folder) if target.protocol == "maildir" else ServerHop(config)


async def probe(config: Config) -> str:
    """Describe the next hop, or raise HopError. No mail is sent."""
    return await open_hop(config).probe()
