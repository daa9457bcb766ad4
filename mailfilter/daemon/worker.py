"""A worker: one event loop that runs the front ends on the sockets that all workers share."""

import asyncio
import functools
import signal
import socket

import uvloop

from mailfilter import frontends
from mailfilter.adjust.snapshots import Snapshots
from mailfilter.config import Config
from mailfilter.daemon.recorder import Recorder
from mailfilter.frontends.handover import Handover
from mailfilter.labels.label_queue import submit
from mailfilter.pipeline.helper import nursery_for
from mailfilter.pipeline.serving import ServingParts
from mailfilter.pipeline.stages import Pipeline
from mailfilter.processes.vitals import MODEL, Vitals
from mailfilter.registry import Registry

TICK = 0.25


def run(
    config: Config, registry: Registry, sockets: dict[str, socket.socket], vitals: Vitals, handover: Handover
) -> None:
    """Serve until SIGTERM, then let open transactions finish."""
    snapshots = Snapshots(config, registry)
    snapshots.refresh()
    nursery = nursery_for(snapshots, list(sockets.values())) if registry.has_plugins else None
    stop = asyncio.Event()

    def tick() -> None:
        asyncio.get_running_loop().call_later(TICK, tick)
        snapshots.refresh()
        vitals.note(MODEL, snapshots.model.version if snapshots.model else "")
        vitals.beat()
        if nursery and nursery.child.ended():
            stop.set()  # a worker with threads cannot fork another, so the supervisor must replace it

    async def serve() -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        recorder = Recorder(config)
        pipeline = Pipeline(ServingParts(snapshots, vitals, nursery), recorder.record)
        teach = functools.partial(submit, config)
        running = await frontends.start(config, sockets, pipeline, teach, workers=config.daemon.workers)
        running.share_connections(handover)
        tick()
        await stop.wait()
        await running.drain()
        await recorder.history.flush()
        await asyncio.to_thread(recorder.copies.flush)

    uvloop.run(serve())
