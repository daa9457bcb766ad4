"""A worker: one event loop that runs the front ends on the sockets that all workers share."""

import asyncio
import functools
import signal
import socket

import uvloop

from mailfilter import frontends
from mailfilter.config import Config
from mailfilter.daemon.recorder import Recorder
from mailfilter.daemon.scanner import Scanner
from mailfilter.labels.label_queue import submit
from mailfilter.policy.gate import Gate
from mailfilter.processes.blame import Blame
from mailfilter.processes.vitals import Vitals
from mailfilter.registry import Registry

TICK = 0.25


def run(
    config: Config, registry: Registry, sockets: dict[str, socket.socket], vitals: Vitals, blame: Blame
) -> None:
    """Serve until SIGTERM, then let open transactions finish."""
    scanner = Scanner(config, registry, vitals, blame)
    gate = Gate(config, scanner.scan, Recorder(config).record)

    def tick() -> None:
        asyncio.get_running_loop().call_later(TICK, tick)
        vitals.beat()
        scanner.refresh()

    async def serve() -> None:
        stop = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        teach = functools.partial(submit, config)
        running = await frontends.start(config, sockets, gate, teach, workers=config.daemon.workers)
        tick()
        await stop.wait()
        await running.drain()

    uvloop.run(serve())
