"""Who may connect, how many at once and for how long: one worker's account, over all front ends."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from time import monotonic, thread_time

from mailfilter.adjust.parties import ip_address
from mailfilter.config.serving import LimitsConfig, Peers
from mailfilter.frontends.handover import Handover
from mailfilter.metrics.mail import CONNECTIONS, LIMITS_HIT, OPEN_CONNECTIONS

log = logging.getLogger(__name__)

SWEEP_SECONDS = 0.25
DRAIN_IDLE_SECONDS = 0.5  # a client that has only just spoken is about to start a transaction
BUSY = 0.25
"""A worker that spends more than this share of its time on the CPU counts as overloaded. The share is low,
because a worker that competes for a core gets only a part of it, and passing a connection on costs little."""


class LimitError(Exception):
    """Names the config key whose limit was met."""

    def __init__(self, limit: str) -> None:
        super().__init__(limit)
        self.limit = limit
        LIMITS_HIT.labels(limit).inc()


def peer_of(transport: asyncio.BaseTransport) -> str:
    name = transport.get_extra_info("peername")
    if isinstance(name, tuple):
        return str(name[0]).removeprefix("::ffff:")
    return "unknown" if name is None else "127.0.0.1"  # gone already, or on a Unix socket


@lru_cache(maxsize=1024)
def is_among(peer: str, peers: tuple[Peers, ...]) -> bool:
    address = ip_address(peer)
    return address is not None and any(address in allowed.network for allowed in peers)


def close(transport: asyncio.WriteTransport) -> None:
    """Close now, even if the client has stopped reading."""
    if transport.get_write_buffer_size():
        transport.abort()
    else:
        transport.close()


class Lease:
    """One connection's place. Its front end keeps the public fields up to date."""

    __slots__ = (
        "frontend",
        "hand_over",
        "hang_up",
        "heard",
        "in_transaction",
        "since",
        "stranger",
        "working",
    )

    def __init__(self, frontend: str, hang_up: Callable[[str], None]) -> None:
        self.frontend = frontend
        self.hang_up = hang_up
        self.hand_over: Callable[[Handover], None] | None = None
        """Passes the connection to another worker, if that can be done at this moment."""
        self.stranger: str | None = None
        self.heard = self.since = monotonic()
        self.in_transaction = False
        self.working = False
        """The client is waiting for us, so no clock of its own is running."""

    def message_done(self) -> None:
        self.since = monotonic()
        self.in_transaction = False


class Connections:
    def __init__(self, limits: LimitsConfig, workers: int) -> None:
        self._limits = limits
        self._most = max(1, limits.connections // workers)
        self._most_per_peer = max(1, limits.connections_per_peer // workers)
        self._leases: set[Lease] = set()
        self._strangers: Counter[str] = Counter()
        self.draining = False
        self.handover: Handover | None = None
        self._alone, self._overloaded = workers == 1, False

    def relief(self) -> Handover | None:
        """Where to give a reused connection, if this worker is overloaded. It gives up one in each sweep.

        The worker that is least busy is the quickest to take it. That may even be this one.
        """
        if not self._overloaded or self._alone or self.draining or len(self._leases) < 2:
            return None
        self._overloaded = False
        return self.handover

    def admit(self, lease: Lease, peer: str, peers: tuple[Peers, ...], strangers: bool = False) -> None:
        """Raises LimitError if the connection is not to be served."""
        if len(self._leases) >= self._most:
            raise LimitError("connections")
        if not is_among(peer, peers):
            if not strangers:
                log.warning("%s is not in %s.peers, so it is not served", peer, lease.frontend)
                raise LimitError("peers")
            if self._strangers[peer] >= self._most_per_peer:
                raise LimitError("connections_per_peer")
            self._strangers[peer] += 1
            lease.stranger = peer
        self._leases.add(lease)
        CONNECTIONS.labels(lease.frontend).inc()
        OPEN_CONNECTIONS.labels(lease.frontend).inc()

    def release(self, lease: Lease) -> None:
        if lease in self._leases:
            self._leases.remove(lease)
            OPEN_CONNECTIONS.labels(lease.frontend).dec()
            if lease.stranger:
                self._strangers[lease.stranger] -= 1
                if not self._strangers[lease.stranger]:
                    del self._strangers[lease.stranger]

    async def watch(self) -> None:
        """Enforce the time limits, until draining has closed the last connection.

        One sweep costs less than a timer for each connection, set anew at each command.
        """
        while True:
            began, spent = monotonic(), thread_time()
            await asyncio.sleep(SWEEP_SECONDS)
            now = monotonic()
            self._overloaded = thread_time() - spent > BUSY * (now - began)
            for lease in [lease for lease in self._leases if not lease.working]:
                self._check(lease, now)
            if self.draining and not self._leases:
                return

    def _check(self, lease: Lease, now: float) -> None:
        silence = now - lease.heard
        if now - lease.since > self._limits.message_seconds:
            lease.hang_up(LimitError("message_seconds").limit)
        # A mail server tells its milter nothing while its own client uploads.
        elif silence > self._limits.idle_seconds and lease.frontend != "milter":
            lease.hang_up(LimitError("idle_seconds").limit)
        elif self.draining and self.handover and self.handover.open and lease.hand_over:
            lease.hand_over(self.handover)
        elif self.draining and silence > DRAIN_IDLE_SECONDS and not lease.in_transaction:
            lease.hang_up("draining")
