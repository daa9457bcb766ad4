"""Milter packets: a 4-byte length, a command letter, and fields that end in NUL."""

import struct

LONGEST_PACKET = 256 << 10  # a body chunk is 64 KB, and Postfix cuts a header at 100 KB
LONGEST_TEXT = 320
VERSION = 6
LENGTH = struct.Struct(">I")
OPTIONS = struct.Struct(">III")

ADD_HEADERS, CHANGE_HEADERS = 0x01, 0x10
ACTIONS = ADD_HEADERS | CHANGE_HEADERS
LEADING_SPACE = 0x100000
# By command: the option that spares us the step, and the one that spares us its reply.
SKIP = {b"N": 0x40, b"U": 0x100, b"T": 0x200}
NO_REPLY = {
    b"L": 0x80,
    b"C": 0x1000,
    b"H": 0x2000,
    b"M": 0x4000,
    b"R": 0x8000,
    b"T": 0x10000,
    b"U": 0x20000,
    b"N": 0x40000,
    b"B": 0x80000,
}
WANTED = sum(SKIP.values()) + sum(NO_REPLY.values()) + LEADING_SPACE


class ProtocolError(Exception):
    pass


class PacketReader:
    def __init__(self) -> None:
        self.partial = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The packets that are now whole, each with its command letter first."""
        data = self.partial + data
        packets, start, size = [], 0, len(data)
        unpack = LENGTH.unpack_from
        while start + 4 <= size:
            (length,) = unpack(data, start)
            if not 0 < length <= LONGEST_PACKET:
                raise ProtocolError(f"a packet of {length} bytes")
            end = start + 4 + length
            if end > size:
                break
            packets.append(data[start + 4 : end])
            start = end
        self.partial = data[start:]
        return packets


def packet(command: bytes, data: bytes = b"") -> bytes:
    return LENGTH.pack(len(data) + 1) + command + data


def header_packet(command: bytes, index: int, name: bytes, value: bytes) -> bytes:
    return packet(command, b"%s%s\0%s\0" % (LENGTH.pack(index), name, value))


def negotiate(data: bytes) -> tuple[int, bytes]:
    """The options that we take of those offered, and the packet that says so."""
    if len(data) < OPTIONS.size:
        raise ProtocolError("a short negotiation")
    version, actions, offered = OPTIONS.unpack_from(data)
    if actions & ACTIONS != ACTIONS:
        raise ProtocolError("the mail server does not let us edit headers")
    options = offered & WANTED
    return options, packet(b"O", OPTIONS.pack(min(version, VERSION), ACTIONS, options))


def client_in(data: bytes) -> tuple[str | None, str]:
    """The address and confirmed name in a connect packet: a name, a family letter, a port, an address."""
    name, _, rest = data.partition(b"\0")
    if rest[:1] not in (b"4", b"6"):
        return None, ""
    confirmed = b"" if name.startswith(b"[") or name == b"unknown" else name
    return text_in(rest[3:]).lower().removeprefix("ipv6:"), text_in(confirmed)


def macros_in(data: bytes) -> dict[bytes, bytes]:
    """From a macro packet: a command letter, then names and values in turn."""
    words = data[1:].split(b"\0")
    return {name.strip(b"{}"): value for name, value in zip(words[::2], words[1::2], strict=False)}


def text_in(data: bytes) -> str:
    return data.partition(b"\0")[0][:LONGEST_TEXT].decode(errors="backslashreplace")
