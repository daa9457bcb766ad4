"""The [history] section."""

from typing import Annotated

from msgspec import Meta

from mailfilter.config.section import Section


class HistoryConfig(Section, frozen=True):
    days: Annotated[float, Meta(ge=0, le=36500)] = 30.0
    """How long the record of each message is kept; 0 keeps none."""
    copy_days: Annotated[float, Meta(ge=0, le=36500)] = 0.0
    """How long a copy of delivered mail is kept, so that the console can learn from it; 0 keeps none."""

    def __post_init__(self) -> None:
        if self.copy_days > self.days:
            raise ValueError("`copy_days` cannot exceed `days`, since a copy is found by its record")
