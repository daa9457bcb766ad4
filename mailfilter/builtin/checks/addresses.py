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
