"""The client that mail came from, as the attributes of Postfix's XFORWARD and XCLIENT."""

import re
from collections.abc import Mapping
from email.utils import formatdate

from mailfilter.api.envelope import Envelope
from mailfilter.mail.recipients import readable

ATTRIBUTES = (b"NAME", b"ADDR", b"PORT", b"PROTO", b"HELO", b"IDENT", b"SOURCE")
ATTRIBUTE = re.compile(rb"(?i)(%s)=([!-~]{0,490})" % b"|".join(ATTRIBUTES))
UNAVAILABLE = b"[UNAVAILABLE]"
UNKNOWN = (UNAVAILABLE, b"[TEMPUNAVAIL]", b"UNKNOWN")
XTEXT = re.compile(rb"\+([0-9A-Fa-f]{2})")


def parse_xforward(argument: bytes) -> dict[bytes, bytes] | None:
    """Values stay in xtext, to go on as they came. None for bad syntax."""
    attributes = {}
    for word in argument.split():
        if not (match := ATTRIBUTE.fullmatch(word)):
            return None
        attributes[match[1].upper()] = match[2]
    return attributes or None


def known(client: Mapping[bytes, bytes], name: bytes) -> str:
    """An attribute as text, or an empty string if the mail server does not know it."""
    value = client.get(name, b"")
    if value.upper() in UNKNOWN:
        return ""
    return readable(XTEXT.sub(lambda code: bytes([int(code[1], 16)]), value) if b"+" in value else value)


def address_of(client: Mapping[bytes, bytes]) -> str | None:
    address = known(client, b"ADDR").lower().removeprefix("ipv6:")
    return address if address and not address.startswith("[") else None


def attributes_of(envelope: Envelope) -> dict[bytes, bytes]:
    """The client of mail that came by milter, in the form in which it can be sent on if it is released."""
    if not envelope.client:
        return {}
    client = direct_client(plain_name(envelope.client), 0, envelope.helo, extended=True)
    named = {b"NAME": envelope.client_name, b"HELO": envelope.helo, b"IDENT": envelope.queue_id}
    return client | {name: plain_name(value).encode() or UNAVAILABLE for name, value in named.items()}


def received(envelope: Envelope, protocol: str, hostname: str, message_id: str) -> str:
    """The value of a `Received` header that names the client (RFC 5321, 4.4)."""
    address = plain_name(envelope.client or envelope.peer)
    literal = f"[IPv6:{address}]" if ":" in address else f"[{address}]"
    origin = f"{plain_name(envelope.client_name)} {literal}".lstrip()
    return (
        f"from {plain_name(envelope.helo) or literal} ({origin})\n"
        f"\tby {hostname} (mailfilter) with {protocol} id {message_id};\n"
        f"\t{formatdate(localtime=True)}"
    )


def plain_name(helo: str) -> str:
    """A client's name for itself, made fit for a header or a command."""
    return re.sub(r"[^A-Za-z0-9_.:\[\]-]", "_", helo[:255])


def direct_client(peer: str, port: int, helo: str, extended: bool) -> dict[bytes, bytes]:
    """NAME is given, or the next hop would keep the name that it found for us."""
    return {
        b"NAME": UNAVAILABLE,
        b"ADDR": (f"IPv6:{peer}" if ":" in peer else peer).encode(),
        b"PORT": b"%d" % port if port else UNAVAILABLE,
        b"PROTO": b"ESMTP" if extended else b"SMTP",
        b"HELO": plain_name(helo).encode(),
        b"SOURCE": b"REMOTE",
    }
