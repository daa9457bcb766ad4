"""The CPU time that SPF, DKIM and DMARC add to a message, with answers cached. See checks.md.

python -m benchmarks.checks
"""

import base64
import itertools
import random
from collections.abc import Iterator
from time import process_time

import uvloop

from benchmarks.tables import heading, row
from mailfilter import Envelope, Message
from mailfilter.builtin.checks.authentication import Authentication
from mailfilter.builtin.checks.spf_record import read_record
from mailfilter.config.serving import Address
from mailfilter.dns.resolver import CachingResolver
from mailfilter.pipeline.checks import Checks
from mailfilter.policy.authentication import with_doubt
from mailfilter.policy.reported import results_value
from tests.support.dns import Dns, SigningKey, txt

RSA, ED25519 = SigningKey("example.org"), SigningKey("example.org", "ed25519")
NETWORKS = " ".join(f"ip4:10.{n}.0.0/16" for n in range(8))
RECORDS = [
    RSA.record,
    ED25519.record,
    txt("_dmarc.example.org", "v=DMARC1; p=reject"),
    txt("example.org", "v=spf1 include:a.example.net include:b.example.net include:c.example.net -all"),
    *(txt(f"{name}.example.net", f"v=spf1 {NETWORKS} -all") for name in "ab"),
    txt("c.example.net", f"v=spf1 {NETWORKS} ip4:198.18.0.0/15 -all"),
    *(
        txt(f"t{n}.example.net", "v=spf1 " + "ip6:::1 " * 500 + f"include:t{n + 1}.example.net")
        for n in range(11)
    ),
    txt("macros.example.net", "v=spf1" + (" a:" + "%{L}" * 60 + ".example.net") * 10),
    "*.example.net A 10.0.0.1",
    txt("hosts.example.net", "v=spf1 mx -all"),
    *(f"hosts.example.net MX 1 mx{n}.example.net" for n in range(10)),
    *(f"mx{n}.example.net A 10.0.{n}.{m}" for n in range(10) for m in range(100)),
]
HEADER = (
    b"From: Ann <ann@example.org>\r\nTo: bob@example.com\r\nSubject: The figures for March\r\n"
    b"Date: Mon, 4 Jan 2027 10:00:00 +0000\r\nMessage-ID: <1@example.org>\r\nMIME-Version: 1.0\r\n"
    b"Content-Type: text/plain\r\n"
    + b"Received: from a.example.org\r\n\tby b.example.org; 4 Jan 2027\r\n"
    * 4
) + b"\r\n"
CLIENTS = (f"198.18.{n // 256 % 256}.{n % 256}" for n in itertools.count(2))


def prose(size: int) -> bytes:
    """Indented lines with some doubled and trailing blanks, which relaxed DKIM has to take out."""
    words = [b"the", b"figures", b"for", b"March", b"are", b"attached. ", b"<td>", b"regards"]
    choose = random.Random(1).choices
    lines = b"".join(b"  " + b" ".join(choose(words, k=11)) + b"\r\n" for _ in range(1500))
    return (lines * (size // len(lines) + 1))[: size - 3] + b".\r\n"


def ordinary() -> Iterator[tuple[str, bytes]]:
    for name, key in (("RSA-2048", RSA), ("Ed25519", ED25519)):
        for kilobytes in (5, 80):
            yield f"{name}, {kilobytes} KB", key.sign(HEADER + prose(kilobytes * 1000 - 1000))


def crafted() -> Iterator[tuple[str, bytes, str]]:
    """A body that is swapped after signing is hashed all the same, since the header's signature holds."""
    small, noise = RSA.sign(HEADER), random.Random(1).randbytes(1 << 20)
    blanks = noise.translate(b" a" * 128)
    both = RSA.sign(small, "simple/simple")
    names = [b"from", *[b"x"] * 1200]
    yield "40,000 blanks in a row", small + b" " * 40_000 + b"x", "a@example.org"
    for megabytes in (5, 100):
        yield f"{megabytes} MB of scattered blanks", small + blanks * megabytes, "a@example.org"
    yield "5 MB of prose", small + prose(5 << 20), "a@example.org"
    yield "2 MB of bare line feeds", small.replace(b"\r", b"") + b"\n" * 2_000_000 + b"x", "a@example.org"
    yield "34 MB of base64", small + base64.encodebytes(noise).replace(b"\n", b"\r\n") * 25, "a@example.org"
    yield "17 MB in both canonical forms", both + b"a b\r\n" * 3_400_000, "a@example.org"
    yield "20,000 header fields", b"x:\r\n" * 20_000 + small, "a@example.org"
    yield "2,000 signatures", small.partition(b"From:")[0] * 2000 + small, "a@example.org"
    many = b"".join(
        RSA.sign(HEADER, include_headers=names[: 1000 + n]).partition(b"From:")[0] for n in range(5)
    )
    yield "5 signatures of 1,000 fields", many + b"x: a b c d e f g h\r\n" * 3000 + HEADER, "a@example.org"
    yield "SPF with 5,500 terms", small, "a@t0.example.net"
    yield "SPF with 600 long macros", small, "a." * 140 + "a@macros.example.net"
    yield "SPF with 1,000 addresses", small, "a@hosts.example.net"


async def cost(checks: Checks, raw: bytes, sender: str, count: int) -> tuple[str, str]:
    """Milliseconds a message, in the best of five rounds, and the facts. Parsing is not the checks' cost."""
    message, rounds = Message(raw), []
    message.parse()
    for _ in range(5):
        read_record.cache_clear()
        envelopes = [Envelope(client=next(CLIENTS), sender=sender) for _ in range(count)]
        began = process_time()
        for envelope in envelopes:
            facts = with_doubt(message, (await checks.run(message, envelope))[0])
            results_value("mx.example.com", facts)
        rounds.append((process_time() - began) / count * 1000)
    return f"{min(rounds):.2f}", " ".join(name for name in facts if name != "dmarc:policy")


async def main(server: Address) -> None:
    checks = Checks([("check:authentication", Authentication(CachingResolver([server], 30)))], 60)
    heading("Message", "ms", "Facts")
    for name, raw in ordinary():
        row(name, *await cost(checks, raw, "a@example.org", 200))
    for name, raw, sender in crafted():
        row(name, *await cost(checks, raw, sender, 1))


if __name__ == "__main__":
    with Dns() as dns:
        uvloop.run(main(Address(dns.start(RECORDS).address)))
