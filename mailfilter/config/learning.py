"""The [learning] and [store] sections."""

from mailfilter.config.section import Section


class LearningConfig(Section, frozen=True):
    pass


class StoreConfig(Section, frozen=True):
    pass
