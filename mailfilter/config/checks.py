"""The [checks] section."""

from typing import Annotated

from msgspec import Meta

from mailfilter.config.ensemble import Part
from mailfilter.config.section import Section


class ChecksConfig(Section, frozen=True):
    timeout: Annotated[float, Meta(gt=0, le=60)] = 5.0
    """Seconds for which a message waits for its checks. The facts of a later one are absent."""
    plugins: tuple[Part, ...] = ()
    """Checks that plugins offer, each a name or a table of `name` and its options."""
