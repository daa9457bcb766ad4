"""A worker's memory under crowds of clients, and how long a large message keeps the others waiting.

python -m benchmarks.crowds
"""

import asyncio
import base64
import os
import resource
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tests.support.clients import Smtp, crlf, dotted
from tests.support.daemon import Daemon

MEGABYTE = 1 << 20
ENVELOPE = b"EHLO crowd\r\nMAIL FROM:<a@example.org>\r\nRCPT TO:<b@example.com>\r\nDATA\r\n"


def message(megabytes):
    head = (
        b"From: a@example.org\r\nContent-Type: application/zip\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    )
    return dotted(head + crlf(base64.encodebytes(os.urandom(int(megabytes * MEGABYTE * 57 / 78)))))


async def sink(reader, writer):
    """A next hop that takes everything and keeps nothing."""
    with closing(writer), suppress(ConnectionError):
        writer.write(b"220 sink\r\n")
        while line := await reader.readline():
            if line == b"DATA\r\n":
                writer.write(b"354 go on\r\n")
                tail = b""
                while tail != b"\r\n.\r\n" and (chunk := await reader.read(MEGABYTE)):
                    tail = (tail + chunk[-5:])[-5:]
            writer.write(b"250 ok\r\n")


async def send(address, content, pause=None):
    """The code of the final reply. With `pause`, the message stops short of its end until that is set."""
    reader, writer = await asyncio.open_connection(*address)
    with closing(writer):
        writer.write(ENVELOPE)
        await reader.readuntil(b"<CR><LF>\r\n")
        for start in range(0, len(content) - 3, MEGABYTE):
            writer.write(content[start : min(start + MEGABYTE, len(content) - 3)])
            await writer.drain()
        if pause:
            await pause.wait()
        writer.write(content[-3:])
        return (await reader.readline())[:3].decode()


async def crowd(address, clients, content):
    pause = asyncio.Barrier(clients)
    return dict(Counter(await asyncio.gather(*(send(address, content, pause) for _ in range(clients)))))


def idlers(address, clients):
    with ExitStack() as stack:
        greetings = [
            stack.enter_context(closing(Smtp(address))).greeting[:3].decode() for _ in range(clients)
        ]
        time.sleep(0.5)
    return dict(Counter(greetings))


async def peak_memory(name, worker, work):
    task, peak = asyncio.ensure_future(work), 0
    while not task.done():
        peak = max(peak, worker.memory_info().rss)
        await asyncio.sleep(0.01)
    print(f"{name:44} {peak / MEGABYTE:4.0f} MB   replies {task.result()}")


async def longest_wait(address, content):
    def ping(client):
        longest = 0.0
        while not task.done():
            began = time.perf_counter()
            client.say(b"NOOP")
            longest = max(longest, time.perf_counter() - began)
            time.sleep(0.001)
        return longest

    with closing(Smtp(address)) as client:
        task = asyncio.create_task(send(address, content))
        longest = await asyncio.to_thread(ping, client)
    print(f"{'longest wait beside a 100 MB message':44} {longest * 1000:4.0f} ms   reply {task.result()}")


async def main(folder):
    hop = await asyncio.start_server(sink, "127.0.0.1", 0, backlog=2048, limit=MEGABYTE)
    url = f"smtp://127.0.0.1:{hop.sockets[0].getsockname()[1]}"
    with Daemon(folder, "--workers", "1", "--next-hop", url) as daemon:
        daemon.teach()
        address = daemon.addresses["smtp"].host, daemon.addresses["smtp"].port
        await send(address, message(0.01))
        [worker] = [
            each
            for each in daemon.family()
            if any(c.raddr == hop.sockets[0].getsockname() for c in each.net_connections())
        ]
        await peak_memory("at rest", worker, asyncio.sleep(0.1, {}))
        await peak_memory("1,000 idle clients", worker, asyncio.to_thread(idlers, address, 1000))
        await peak_memory(
            "1,000 clients stalled 0.9 MB into a message", worker, crowd(address, 1000, message(0.9))
        )
        await peak_memory("50 clients each sending 50 MB", worker, crowd(address, 50, message(50)))
        await longest_wait(address, message(100))
        await peak_memory("afterwards", worker, asyncio.sleep(3, {}))


if __name__ == "__main__":
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(main(Path(name)))
