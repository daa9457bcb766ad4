"""Searching the history."""

import math
from http import HTTPStatus

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from mailfilter.admin import history
from mailfilter.admin.tickets import open_ticket
from mailfilter.store.history import Place
from mailfilter.store.record import Query, Record
from mailfilter.web.context import site
from mailfilter.web.paging import PAGE, PageOfRows, link_with
from mailfilter.web.searching import asked

pages = Blueprint("history", __name__)


@pages.get("/history")
def page() -> ResponseReturnValue:
    query = asked()
    if query.queue_id and (ticket := open_ticket(site.node, query.queue_id)):
        return redirect(url_for("message.page", message_id=ticket.record.id), HTTPStatus.SEE_OTHER)
    return render_template(
        "history.html", found=_page_of(query), searched=query != Query(), days=site.config.history.days
    )


def _page_of(query: Query) -> PageOfRows[Record]:
    """A page starts from a record, and not from a number, so that new mail does not shift it."""
    before, after = (request.args.get(name, type=_place) for name in ("before", "after"))
    found = history.search(
        site.config, site.node.database, query, PAGE + 1, newest_first=not after, beyond=after or before
    )
    rows, more = found[:PAGE], len(found) > PAGE
    if not rows:
        return PageOfRows([], link_with(before=None, after=None) if before or after else None, None)
    rows = rows[::-1] if after else rows
    newer, older = (more, True) if after else (bool(before), more)
    return PageOfRows(
        rows,
        link_with(before=None, after=f"{rows[0].time}_{rows[0].id}") if newer else None,
        link_with(after=None, before=f"{rows[-1].time}_{rows[-1].id}") if older else None,
    )


def _place(text: str) -> Place:
    seconds, record_id = text.split("_")
    if not (record_id.isalnum() and math.isfinite(float(seconds))):
        raise ValueError(text)
    return float(seconds), record_id
