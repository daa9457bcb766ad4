"""The [daemon] and [metrics] sections."""

import os
from typing import Annotated, Literal

from msgspec import Meta, field

from mailfilter.config.section import Section
from mailfilter.config.serving import Address, Seconds


def default_workers() -> int:
    """Two at least, so that one stuck worker does not stop the mail."""
    return min(max(os.cpu_count() or 1, 2), 4)


class DaemonConfig(Section, frozen=True):
    workers: Annotated[int, Meta(ge=1, le=256)] = field(default_factory=default_workers)
    """Processes that serve mail. By default one per core, from 2 to 4."""
    stuck_seconds: Annotated[float, Meta(ge=1)] = 20.0
    """How long a worker may give no sign of life before it is replaced. The learner gets three times that."""
    drain_seconds: Seconds = 100.0
    """How long a shutdown waits for open transactions. A reload waits for as long as they last."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """Above `info`, messages that pass without a fault are not logged."""


class MetricsConfig(Section, frozen=True):
    listen: Address = Address("127.0.0.1:10027")
    """Serves /metrics and /healthz, to anyone who can connect."""
