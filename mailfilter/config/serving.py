"""The sections for the front ends and their limits."""

from mailfilter.config.section import Section


class SmtpConfig(Section, frozen=True):
    pass


class MilterConfig(Section, frozen=True):
    pass


class SpamdConfig(Section, frozen=True):
    pass


class LimitsConfig(Section, frozen=True):
    pass
