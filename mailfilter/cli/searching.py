"""The options by which `history` and `quarantine list` find messages."""

import functools
import re
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

from mailfilter.durations import DAY, HOUR
from mailfilter.store.record import Query

_UNITS = {"s": 1, "m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}


def _moment(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip().lower()):
        return time.time() - float(ago[1]) * _UNITS[ago[2]]
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"expected a time such as 30m, 2h, 7d or '2027-01-31 14:00', got {text!r}"
        ) from None


def with_query(function: Callable[..., None]) -> Callable[..., None]:
    """Add the search options, and pass them to the command as `query` and `limit`."""

    @click.option("--queue-id", default="", metavar="ID", help="The mail server's queue id.")
    @click.option("--to", "--recipient", "recipient", default="", metavar="ADDRESS", help="Or a domain.")
    @click.option(
        "--from", "sender", default="", metavar="ADDRESS", help="Or a domain; in From or the envelope."
    )
    @click.option("--subject", default="", metavar="TEXT", help="Any part of it.")
    @click.option("--since", callback=_moment, metavar="TIME", help="Such as 2h, 7d or '2027-01-31 14:00'.")
    @click.option("--until", callback=_moment, metavar="TIME", help="The same forms.")
    @click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the newest N.")
    @functools.wraps(function)
    def wrapper(*settings: Any, **arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in Query.__struct_fields__ if name in arguments}
        function(
            *settings, query=Query(**{name: value for name, value in given.items() if value}), **arguments
        )

    return wrapper
