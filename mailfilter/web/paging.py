"""Showing a long list a page at a time."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar
from urllib.parse import urlencode

from flask import request

T = TypeVar("T")
PAGE = 50
LAST_PAGE = 1_000_000


@dataclass(frozen=True)
class PageOfRows(Generic[T]):
    rows: Sequence[T]
    previous: str | None
    following: str | None
    """Links, where there is such a page."""


def paged(rows: Iterable[T], parameter: str = "page") -> PageOfRows[T]:
    """The page that the request asks for, or the last if there are fewer. `rows` is read no further."""
    read = list(islice(rows, rows_needed(parameter)))
    number = min(_asked(parameter), max(math.ceil(len(read) / PAGE), 1))
    return PageOfRows(
        read[(number - 1) * PAGE : number * PAGE],
        link_with(**{parameter: number - 1}) if number > 1 else None,
        link_with(**{parameter: number + 1}) if len(read) > number * PAGE else None,
    )


def rows_needed(parameter: str = "page") -> int:
    """Enough to fill the pages up to the one that is asked for, and to tell whether another follows."""
    return _asked(parameter) * PAGE + 1


def _asked(parameter: str) -> int:
    return min(max(request.args.get(parameter, 1, int), 1), LAST_PAGE)


def link_with(**changes: object) -> str:
    """This page's query string with some parameters changed. Empty ones are left out."""
    parameters = request.args.to_dict() | changes
    return "?" + urlencode({name: value for name, value in parameters.items() if value})
