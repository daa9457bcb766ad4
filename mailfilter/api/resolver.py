"""DNS, as checks see it."""

from typing import Literal, Protocol, TypeAlias

RecordType: TypeAlias = Literal["A", "AAAA", "MX", "PTR", "TXT"]


class DnsError(Exception):
    """A name could not be looked up just now, so nothing is known about it."""


class DnsDownError(DnsError):
    """The fault is not with that name: the site's resolvers do not answer."""


class Resolver(Protocol):
    """Asks the servers in `[dns] resolvers`. All checks in a process share it, and so its cache.

    A check's factory is given it if it has a parameter named `resolver`.
    """

    timeout: float
    """The longest that one look-up waits, in seconds. It is a little less than `checks.timeout`."""

    async def lookup(self, name: str, kind: RecordType, /) -> tuple[str, ...]:
        """The addresses, host names or texts under `name`, which may be none. Raises DnsError."""

    async def exists(self, name: str, /) -> bool:
        """Whether DNS knows `name` at all. Raises DnsError."""
