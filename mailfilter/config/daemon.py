"""The [daemon] and [metrics] sections."""

from mailfilter.config.section import Section


class DaemonConfig(Section, frozen=True):
    pass


class MetricsConfig(Section, frozen=True):
    listen: str = "127.0.0.1:10027"
