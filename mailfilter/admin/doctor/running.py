"""Checks of the running daemon, by its own account."""

from collections.abc import Iterator

from mailfilter.admin.doctor.finding import Finding
from mailfilter.admin.status import Activity, NoAnswer
from mailfilter.config import Config
from mailfilter.daemon.health import Status
from mailfilter.scoring.published import model_file

SEE_THE_LOG = "the daemon's log has more"
REMEDIES = {
    "log": "restart whatever reads the daemon's standard error, or make room for the log",
    "store": "check the database, and the room on its disk",
}


def daemon(config: Config, activity: Activity | NoAnswer | None) -> Iterator[Finding]:
    if isinstance(activity, NoAnswer):
        detail = f"it runs, but does not answer at {activity.address}: {activity.error}"
        yield Finding("daemon", "fault", detail, "restart it")
    elif activity:
        troubles = dict(activity.health.troubles)
        troubles.pop("training", None)  # the store's check reports it, daemon or none
        if not model_file(config.state).exists():
            troubles.pop("model", None)  # a new site has none yet, and the model's own check says so
        for name, sentence in troubles.items():
            yield Finding("daemon", "fault", f"{name}: {sentence}", REMEDIES.get(name, SEE_THE_LOG))
        if activity.health.status is Status.DOWN:
            yield Finding("daemon", "fault", "no worker answers", SEE_THE_LOG)
        elif not troubles:
            yield Finding("daemon", "ok", "it runs, and reports no trouble")
