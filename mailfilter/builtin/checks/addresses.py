"""IP addresses as bytes, which are many times quicker to read and compare than `ipaddress` objects."""

import socket

IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"


def packed(address: str) -> bytes:
    """Raises OSError if it is no IP address."""
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)


def client_address(client: str | None) -> bytes:
    """An envelope's client in 4 or 16 bytes, or none if the mail server gave no usable address."""
    try:
        address = packed(client or "")
    except (OSError, ValueError):
        return b""
    return address.removeprefix(IPV4_IN_IPV6)


def number(address: bytes) -> int:
    """A leading 1 keeps IPv4 and IPv6 apart."""
    return int.from_bytes(b"\1" + address)


def network_of(address: bytes, length: int) -> range:
    """The numbers of the addresses that share the first `length` bits of `address`."""
    size = 1 << (len(address) * 8 - length)
    first = number(address) & -size
    return range(first, first + size)
