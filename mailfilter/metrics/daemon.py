"""The daemon's own processes. The supervisor counts all of these."""

from mailfilter.metrics import Counter, Gauge

ROLES = ("worker", "learner")

PROCESSES = Gauge("processes", "Processes that are up and serving.", role=ROLES)
RESTARTS = Counter("restarts", "Processes that had to be replaced.", role=ROLES, cause=("died", "stuck"))
TROUBLE = Gauge(
    "trouble", "1 while /healthz reports the trouble with this name.", name=("model", "store", "log")
)
LOG_DROPPED = Counter("log_lines_dropped", "Lines that the log had no room for.").labels()
RELOADS = Counter("reloads", "Reloads of the config and plugins.", result=("ok", "failed"))
RELOAD_FAILED = Gauge("last_reload_failed", "1 while the config on disk is one that was refused.").labels()
STARTED = Gauge("start_time_seconds", "When the daemon started, since the epoch.").labels()
