"""The [policy] section."""

from mailfilter.config.section import Section


class PolicyConfig(Section, frozen=True):
    pass
