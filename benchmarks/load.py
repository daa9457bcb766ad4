"""One set of clients for every filter, and what a server spends on them."""

import struct
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import psutil

from tests.support import clients

Address = tuple[str, int]
Client = Callable[[Address, list[bytes]], Iterator[None]]
"""Sends the messages in turn, and yields as each is answered."""

CLIENTS = 4
CLIENT = "198.18.0.1"
"""The address that the milter is told the mail comes from."""
# For each milter step: the option that waives the step, and the one that waives its reply.
_WAIVERS = {
    b"C": (0x1, 0x1000),
    b"H": (0x2, 0x2000),
    b"M": (0x4, 0x4000),
    b"R": (0x8, 0x8000),
    b"L": (0x20, 0x80),
    b"N": (0x40, 0x40000),
    b"B": (0x10, 0x80000),
}


def expect(condition: bool, reply: object) -> None:
    if not condition:
        raise SystemExit(f"unexpected reply: {reply!r}")


def spamd(address: Address, raws: list[bytes]) -> Iterator[None]:
    for raw in raws:
        reply = clients.spamd(address, clients.spamd_request(b"CHECK", raw))
        yield expect(b"Spam: " in reply, reply)


def milter(address: Address, raws: list[bytes]) -> Iterator[None]:
    """A connection per message, as Postfix makes one per SMTP session."""
    connect = clients.packet(
        b"C", b"client.example\0" + b"4" + struct.pack(">H", 25) + CLIENT.encode() + b"\0"
    )
    for raw in raws:
        with closing(clients.Milter(address)) as client:
            steps = [connect, clients.packet(b"H", b"client.example\0"), *clients.milter_steps(raw)]
            steps.insert(
                next(at for at, step in enumerate(steps) if step[4:5] in b"BE"), clients.packet(b"N")
            )
            unsent = b""
            for step in steps[:-1]:
                skip, silent = _WAIVERS[step[4:5]]
                unsent += b"" if client.options & skip else step
                if not client.options & (skip | silent):
                    client.socket.sendall(unsent)
                    unsent = b""
                    client.packet()
            client.socket.sendall(unsent + steps[-1])
            while (reply := client.packet()[:1]) not in b"acrtyd":
                pass
            yield expect(bool(reply), reply)


def smtp_reused(address: Address, raws: list[bytes]) -> Iterator[None]:
    """Pipelined, as Postfix sends after the queue."""
    with closing(clients.Smtp(address)) as client:
        for raw in raws:
            client.socket.sendall(b"MAIL FROM:<a@example.org>\r\nRCPT TO:<b@example.com>\r\nDATA\r\n")
            replies = [client.reply() for _ in range(3)]
            expect(replies[-1].startswith(b"354"), replies)
            client.socket.sendall(clients.dotted(raw))
            yield expect((reply := client.reply()).startswith(b"250"), reply)


def smtp_each(address: Address, raws: list[bytes]) -> Iterator[None]:
    for raw in raws:
        with closing(clients.Smtp(address)) as client:
            reply = client.send(raw)
            client.socket.sendall(b"QUIT\r\n")
        yield expect(reply.startswith(b"250"), reply)


def family(pids: Iterable[int]) -> list[psutil.Process]:
    parents = map(psutil.Process, pids)
    return [process for parent in parents for process in (parent, *parent.children(recursive=True))]


def cpu_seconds(pids: Iterable[int]) -> float:
    """Ended children count in ticks of 10 ms. Live processes are read from Linux's exact clock for each."""
    return sum(time.clock_gettime(~each.pid << 3 | 2) + sum(each.cpu_times()[2:4]) for each in family(pids))


def megabytes(pids: Iterable[int]) -> float:
    return sum(process.memory_full_info().pss for process in family(pids)) / 1e6


@dataclass(frozen=True, order=True)
class Cost:
    cpu: float
    """Seconds per message, in all of the server's processes."""
    rate: float
    p50: float
    p99: float

    def __str__(self) -> str:
        return f"{self.cpu * 1e6:,.0f} µs; {self.rate:,.0f}/s; {self.p50 * 1e3:.1f}, {self.p99 * 1e3:.1f} ms"


def measure(
    client: Client, port: int, pids: list[int], raws: list[bytes], count: int = CLIENTS, linger: float = 0
) -> Cost:
    """The CPU that the server spends for `linger` seconds after its last reply counts too."""

    def latencies(share: list[bytes]) -> np.ndarray:
        return np.diff(
            [time.perf_counter(), *(time.perf_counter() for _ in client(("127.0.0.1", port), share))]
        )

    spent, started = cpu_seconds(pids), time.perf_counter()
    with ThreadPoolExecutor(count) as pool:
        waits = np.concatenate(list(pool.map(latencies, [raws[first::count] for first in range(count)])))
    rate = len(raws) / (time.perf_counter() - started)
    time.sleep(linger)
    return Cost((cpu_seconds(pids) - spent) / len(raws), rate, *np.percentile(waits, [50, 99]))
