"""Which part of a host name somebody registered, by the Public Suffix List."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_LONGEST_NAME = 255


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList  # reading the list takes 26 ms

    return PublicSuffixList()


def registered_domain(host: str) -> str:
    """`example.co.uk` for `www.example.co.uk`. It is empty for an IP address or a public suffix."""
    host = host.removesuffix(".")
    if ":" in host or host.startswith("[") or host.rpartition(".")[2].isdigit():
        return ""
    return _registered(host) if len(host) <= _LONGEST_NAME else _registered.__wrapped__(host)


@lru_cache(maxsize=2048)  # the checks and the adjusters each ask about the same few hosts
def _registered(host: str) -> str:
    return _suffixes().privatesuffix(host) or ""


def has_known_suffix(host: str) -> bool:
    """Whether a name ends in a top-level domain that exists, or in one that is reserved for examples."""
    ending = host.rpartition(".")[2]
    return (
        ending in ("example", "test")
        or _suffixes().publicsuffix(f"a.{ending}", accept_unknown=False) is not None
    )
