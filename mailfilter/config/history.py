"""The [history] section."""

from typing import Annotated

from msgspec import Meta

from mailfilter.config.section import Section


class HistoryConfig(Section, frozen=True):
    days: Annotated[float, Meta(ge=0, le=36500)] = 30.0
    """How long the record of each message is kept; 0 keeps none."""
