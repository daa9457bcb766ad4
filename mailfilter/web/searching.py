"""The search form that the history and the quarantine share."""

from datetime import datetime, timedelta
from http import HTTPStatus

from flask import abort, request

from mailfilter.store.record import Query, storable

LONGEST = 320


def asked() -> Query:
    """The search in the request's parameters. Both dates are included, by the server's clock."""
    return Query(
        queue_id=parameter("id"),
        recipient=parameter("to"),
        sender=parameter("from"),
        subject=parameter("subject"),
        verdict=parameter("verdict"),
        action=parameter("action"),
        since=_midnight("since", days_later=0),
        until=_midnight("until", days_later=1),
    )


def parameter(name: str) -> str:
    """A search field, in a form that any database takes."""
    text = storable(request.args.get(name, "")).strip()
    if len(text) > LONGEST:
        abort(HTTPStatus.BAD_REQUEST, f"A search field takes at most {LONGEST} characters.")
    return text


def _midnight(name: str, days_later: int) -> float | None:
    if not (text := parameter(name)):
        return None
    try:
        return (datetime.strptime(text, "%Y-%m-%d") + timedelta(days_later)).timestamp()
    except (ValueError, OverflowError):
        abort(HTTPStatus.BAD_REQUEST, f"{text} is not a date like 2027-01-31.")
