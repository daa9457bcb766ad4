"""The `times` extractor."""

import re
from collections.abc import Iterator
from typing import Literal

from mailfilter import Extractor, Message
from mailfilter.builtin.extractors.findings import prose

TIME = re.compile(
    r"(?<![\w:.])(?P<hour>[0-2]?[0-9])(?:(?P<mark>[:.])(?P<minute>[0-5][0-9])(?::[0-5][0-9])?)?"
    r"(?: ?(?P<half>[ap])\.?m\b)?(?!:?\d)"
)


def times(*, variant: Literal["written", "24-hour", "hour"] = "hour") -> Extractor:
    """Times of day: as written, in 24-hour form, or the hour only."""

    def extract(message: Message) -> Iterator[str]:
        for match in TIME.finditer(prose(message).lower()):
            hour = _hour(match)
            if hour is None:
                continue
            if variant == "written":
                yield match[0]
            else:
                yield f"{hour:02}" if variant == "hour" else f"{hour:02}:{match['minute'] or '00'}"

    return extract


def _hour(match: re.Match[str]) -> int | None:
    """The hour of the day, or None for a number such as 12 or 12.50 that is not a time."""
    hour = int(match["hour"])
    if match["half"] and 1 <= hour <= 12:
        return hour % 12 + (12 if match["half"] == "p" else 0)
    return hour if match["mark"] == ":" and hour < 24 else None
