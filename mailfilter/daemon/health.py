"""What /healthz says about a running daemon."""

from enum import StrEnum

import msgspec


class Status(StrEnum):
    OK = "ok"
    DEGRADED = "degraded"
    """Mail flows, but something is in trouble."""
    DOWN = "down"
    """No worker answers. A node with no front end goes by its learner."""
    STOPPING = "stopping"

    @property
    def takes_mail(self) -> bool:
        """Whether a load balancer should send mail here. It would only delay mail to shun a degraded node."""
        return self in (Status.OK, Status.DEGRADED)


class Health(msgspec.Struct, frozen=True):
    status: Status
    workers: list[int]
    """The process ids of those that answer."""
    learner: int | None
    model: str | None
    """The version that the slowest of the workers has."""
    listen: dict[str, str]
    trainer: int | None = None
    troubles: dict[str, str] = {}
    """A sentence for each thing that is wrong, by its name."""
