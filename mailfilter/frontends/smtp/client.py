"""The client that mail came from, as the attributes of Postfix's XFORWARD and XCLIENT."""

import re

ATTRIBUTES = (b"NAME", b"ADDR", b"PORT", b"PROTO", b"HELO", b"IDENT", b"SOURCE")
ATTRIBUTE = re.compile(rb"(?i)(%s)=([!-~]{0,490})" % b"|".join(ATTRIBUTES))
UNAVAILABLE = b"[UNAVAILABLE]"


def parse_xforward(argument: bytes) -> dict[bytes, bytes] | None:
    """Values stay in xtext, to go on as they came. None for bad syntax."""
    attributes = {}
    for word in argument.split():
        if not (match := ATTRIBUTE.fullmatch(word)):
            return None
        attributes[match[1].upper()] = match[2]
    return attributes or None


def address_of(client: dict[bytes, bytes]) -> str | None:
    address = client.get(b"ADDR", UNAVAILABLE).decode().lower().removeprefix("ipv6:")
    return address if address and not address.startswith("[") else None


def plain_name(helo: str) -> str:
    """A client's name for itself, made fit for a header or a command."""
    return re.sub(r"[^A-Za-z0-9_.:\[\]-]", "_", helo[:255])


def direct_client(peer: str, port: int, helo: str, extended: bool) -> dict[bytes, bytes]:
    """NAME is given, or the next hop would keep the name that it found for us."""
    return {
        b"NAME": UNAVAILABLE,
        b"ADDR": (f"IPv6:{peer}" if ":" in peer else peer).encode(),
        b"PORT": b"%d" % port,
        b"PROTO": b"ESMTP" if extended else b"SMTP",
        b"HELO": plain_name(helo).encode(),
        b"SOURCE": b"REMOTE",
    }
