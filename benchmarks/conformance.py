"""Runs the public SPF and DKIM suites through the checks, with their records served over UDP on loopback.

python -m benchmarks.conformance FOLDER

FOLDER holds pyspf's `spf/rfc7208-tests.yml` and mail-auth's `dkim/*.txt`. See checks.md.
"""

import asyncio
import contextlib
import ipaddress
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import dns.message
import dns.rrset
import yaml
from dns.rdata import GenericRdata
from dns.rdatatype import RdataType

from mailfilter import Envelope, Message
from mailfilter.builtin.checks import dkim
from mailfilter.builtin.checks.authentication import Authentication
from mailfilter.builtin.checks.canonical import Canonical
from mailfilter.config.serving import Address
from mailfilter.dns.resolver import CachingResolver

SIGNED_AT = 1667843664
"""One of the signatures has since expired."""
Zone = dict[str, list[Any]]
"""The suite's `zonedata`: for each name, entries such as `{"A": "192.0.2.1"}` or `"TIMEOUT"`."""


class ZoneServer(asyncio.DatagramProtocol):
    """The suite has names that time out, and records that no real server would load."""

    def __init__(self, zone: Zone) -> None:
        self._zone = {name.lower().rstrip("."): entries for name, entries in zone.items()}

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def datagram_received(self, data: bytes, address: Any) -> None:
        reply = dns.message.make_response(dns.message.from_wire(data), recursion_available=True)
        question = reply.question[0]
        kind, name = question.rdtype.name, b".".join(question.name.labels[:-1]).decode().lower()
        if aliases := self._values(name, "CNAME"):
            name = aliases[0].lower().rstrip(".")
        values = self._values(name, kind) or (self._values(name, "SPF") if kind == "TXT" else [])
        records = [GenericRdata(1, RdataType[kind], _wire(kind, each)) for each in values if each != "NONE"]
        if records:
            reply.answer.append(dns.rrset.from_rdata_list(question.name, 300, records))
        elif name not in self._zone:
            reply.set_rcode(dns.rcode.NXDOMAIN)
        elif "TIMEOUT" in self._zone[name]:
            return
        self._transport.sendto(reply.to_wire(max_size=65000, want_shuffle=False), address)

    def _values(self, name: str, kind: str) -> list[Any]:
        return [entry[kind] for entry in self._zone.get(name, []) if entry != "TIMEOUT" and kind in entry]


def _wire(kind: str, value: Any) -> bytes:
    if kind in ("A", "AAAA"):
        return ipaddress.ip_address(value).packed
    if kind == "MX":
        return int(value[0]).to_bytes(2) + _wire("PTR", value[1])
    if kind == "PTR":
        return dns.name.from_text(value or ".").to_wire()
    text = "".join(value).encode("latin-1")
    pieces = [text[at : at + 255] for at in range(0, len(text) or 1, 255)]
    return b"".join(bytes([len(piece)]) + piece for piece in pieces)


@contextlib.asynccontextmanager
async def serving(zone: Zone) -> AsyncIterator[CachingResolver]:
    loop = asyncio.get_running_loop()
    transport, _ = await loop.create_datagram_endpoint(lambda: ZoneServer(zone), ("127.0.0.1", 0))
    with contextlib.closing(transport):
        yield CachingResolver([Address(f"127.0.0.1:{transport.get_extra_info('sockname')[1]}")], 1.0)


async def spf_cases(path: Path) -> AsyncIterator[tuple[str, bool]]:
    for scenario in yaml.safe_load_all(path.read_text("latin-1")):
        async with serving(scenario["zonedata"]) as resolver:
            check = Authentication(resolver)
            for name, case in scenario["tests"].items():
                envelope = Envelope(client=case["host"], sender=case["mailfrom"], helo=case["helo"])
                facts = await check(Message(b"Subject: x\r\n\r\n"), envelope)
                allowed = [case["result"]] if isinstance(case["result"], str) else case["result"]
                yield f"{name}: {facts}, not {allowed}", any(f"spf:{word}" in facts for word in allowed)


async def dkim_cases(folder: Path) -> AsyncIterator[tuple[str, bool]]:
    """Each file has its keys, a blank line, and the message."""
    for path in sorted(folder.glob("*.txt")):
        keys, _, raw = path.read_bytes().partition(b"\n\n")
        zone = {
            name: [{"TXT": text}] for name, text in (line.split(" ", 1) for line in keys.decode().split("\n"))
        }
        async with serving(zone) as resolver:
            for ends, form in (("LF", raw), ("CRLF", raw.replace(b"\n", b"\r\n"))):
                message = Canonical(Message(form))
                results = [
                    await each.result(message, resolver, SIGNED_AT) for each in dkim.signatures(message, "")
                ]
                yield f"{path.name} with {ends}: {results}", set(results) == {"pass"}


async def main(folder: Path) -> bool:
    passed = True
    for suite, cases in (
        ("SPF", spf_cases(folder / "spf/rfc7208-tests.yml")),
        ("DKIM", dkim_cases(folder / "dkim")),
    ):
        results = [each async for each in cases]
        failures = [description for description, right in results if not right]
        print(f"{suite}: {len(results) - len(failures)} of {len(results)}", *failures, sep="\n  ")
        passed &= bool(results) and not failures
    return passed


if __name__ == "__main__":
    sys.exit(not asyncio.run(main(Path(sys.argv[1]))))
