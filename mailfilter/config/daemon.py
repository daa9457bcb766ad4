"""The [daemon] and [metrics] sections."""

from mailfilter.config.section import Section


class DaemonConfig(Section, frozen=True):
    pass


class MetricsConfig(Section, frozen=True):
    pass
