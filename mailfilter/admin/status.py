"""How a node is doing: its examples and model, and what its daemon has counted and is troubled by."""

import http.client
import socket
import time
from collections import Counter
from contextlib import closing

import msgspec

from mailfilter.config import Config
from mailfilter.config.serving import Address
from mailfilter.daemon.announcement import daemon_runs, last_announcement
from mailfilter.daemon.health import Health
from mailfilter.labels import label_queue
from mailfilter.store.database import Database
from mailfilter.store.errors import StoreError
from mailfilter.store.installed import Installed
from mailfilter.training.overview import Overview, overview

ANSWER_SECONDS = 5

COUNTS = {
    "processes": ("processes", "role"),
    "verdicts": ("messages_total", "verdict"),
    "actions": ("messages_total", "action"),
    "front_ends": ("messages_total", "frontend"),
    "next_hop_faults": ("next_hop_results_total", "result"),
    "connections": ("open_connections", "frontend"),
    "limits_hit": ("limits_hit_total", "limit"),
    "corrected": ("corrected_verdicts_total", "label"),
    "dissent": ("member_dissent_total", "member"),
    "part_failures": ("part_failures_total", "part"),
    "retrainings": ("retrainings_total", "result"),
    "restarts": ("restarts_total", "role"),
    "reloads": ("reloads_total", "result"),
}
"""Each of `Activity.counts`, with its metric and the label that it is summed by."""


class Activity(msgspec.Struct, frozen=True):
    health: Health
    uptime_seconds: int
    counts: dict[str, dict[str, int]]


class NoAnswer(msgspec.Struct, frozen=True):
    """The daemon runs, but its metrics port does not say how."""

    address: str
    error: str


class StoreDown(msgspec.Struct, frozen=True):
    """What a node knows without its store."""

    store_error: str
    model: str | None
    queued: int = msgspec.field(name="spooled")


def learning(config: Config) -> Overview | StoreDown:
    try:
        return overview(config, Database(config))
    except StoreError as error:
        return StoreDown(str(error), Installed.read(config.state).model, len(label_queue.waiting(config)))


def activity(config: Config) -> Activity | NoAnswer | None:
    """None if no daemon runs on the state folder. Any thread of any process may call this."""
    if not daemon_runs(config):
        return None
    from prometheus_client.parser import text_string_to_metric_families

    address = Address(last_announcement(config).metrics or config.metrics.listen)
    try:
        health = msgspec.json.decode(_get(address, "/healthz"), type=Health)
        families = text_string_to_metric_families(_get(address, "/metrics").decode())
        samples = {each.name: each.samples for each in families}
    except (OSError, http.client.HTTPException, msgspec.DecodeError, ValueError) as error:
        return NoAnswer(str(address), str(error))
    counts = {}
    for name, (metric, label) in COUNTS.items():
        sums: Counter[str] = Counter()
        for sample in samples[f"mailfilter_{metric.removesuffix('_total')}"]:
            sums[sample.labels[label]] += int(sample.value)
        counts[name] = dict(sums)
    counts["next_hop_faults"].pop("accepted", None)  # it counts each stage of a message
    (started,) = samples["mailfilter_start_time_seconds"]
    return Activity(health, int(time.time() - started.value), counts)


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(ANSWER_SECONDS)
        self.sock.connect(self._path)


def _get(address: Address, page: str) -> bytes:
    connection = (
        _UnixConnection(address.path)
        if address.path
        else http.client.HTTPConnection(address.host, address.port, ANSWER_SECONDS)
    )
    with closing(connection):
        connection.request("GET", page)
        return connection.getresponse().read()
