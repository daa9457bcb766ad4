"""The `dates` extractor."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Literal

from mailfilter import Extractor, Message
from mailfilter.builtin.extractors.findings import prose

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
DAY = r"[0-3]?[0-9](?:st|nd|rd|th)?"
YEAR = r"(?:19|20)[0-9]{2}"
DATE = re.compile(
    rf"\b(?<![0-9][./-])(?:{YEAR}[./-][01]?[0-9][./-][0-3]?[0-9]"
    rf"|[0-3]?[0-9][./-][0-3]?[0-9][./-]{YEAR}|[0-3]?[0-9]/[0-3]?[0-9]/[0-9]{{2}}"
    rf"|{DAY}\.?[\s-](?:of\s)?{MONTH},?[\s-]{YEAR}|{MONTH}\s{DAY},?\s{YEAR})(?![./-]?[0-9])"
)
FIELD = re.compile(rf"[0-9]+|{'|'.join(MONTHS)}")
FORMATS = {"day-month-year": "%d-%m-%Y", "month-year": "%m-%Y", "year": "%Y"}


def dates(
    *,
    variant: Literal["written", "day-month-year", "month-year", "year"] = "month-year",
    day_first: bool = True,
) -> Extractor:
    """Dates: as written, or as day-month-year, month-year or year.

    `day_first` settles dates such as 01/02/2024 that can be read both ways.
    """

    def extract(message: Message) -> Iterator[str]:
        for written in DATE.findall(prose(message).lower()):
            if day := _parse(written, day_first):
                yield written if variant == "written" else day.strftime(FORMATS[variant])

    return extract


def _parse(written: str, day_first: bool) -> date | None:
    first, second, third = FIELD.findall(written)
    if len(first) == 4:
        year, readings = int(first), [(int(second), int(third))]
    else:
        year = int(third) + (0 if len(third) == 4 else 2000 if int(third) < 69 else 1900)
        if first in MONTHS:
            readings = [(MONTHS.index(first) + 1, int(second))]
        elif second in MONTHS:
            readings = [(MONTHS.index(second) + 1, int(first))]
        else:
            readings = [(int(second), int(first)), (int(first), int(second))][:: 1 if day_first else -1]
    for month, day in readings:
        try:
            return date(year, month, day)
        except ValueError:
            continue
    return None
