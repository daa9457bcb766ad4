"""Which part of a host name somebody registered, by the Public Suffix List."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList  # reading the list takes 26 ms

    return PublicSuffixList()


def registered_domain(host: str) -> str:
    """`example.co.uk` for `www.example.co.uk`. It is empty for an IP address or a public suffix."""
    host = host.removesuffix(".")
    if ":" in host or host.startswith("[") or host.rpartition(".")[2].isdigit():
        return ""
    return _suffixes().privatesuffix(host) or ""
