"""Answering a form: do it, say what came of it, and go back to the page that it was on."""

import functools
import re
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from flask import abort, flash, redirect, request
from flask.typing import ResponseReturnValue

from mailfilter.admin.wording import one_line, sentence
from mailfilter.api.errors import MailfilterError, cause
from mailfilter.delivery.reply import HopError
from mailfilter.store.errors import StoreError
from mailfilter.web.context import log_action

OWN_PAGE = re.compile(r"/(?:[a-z][!-~]*)?")
TRY_LATER = "That cannot be done just now. Please try again later."
NOTICE_CHARACTERS = 400  # notices travel in the cookie


def action(function: Callable[..., str]) -> Callable[..., ResponseReturnValue]:
    """Make a view of a function that returns what it has done, or raises MailfilterError with why not."""

    @functools.wraps(function)
    def view(**arguments: Any) -> ResponseReturnValue:
        try:
            flash(one_line(function(**arguments), NOTICE_CHARACTERS), "good")
        except MailfilterError as error:
            log_action("failed", form=request.endpoint, cause=cause(error))
            # A user is told what they can mend, but not the names of our servers.
            hidden = request.blueprint == "user" and isinstance(error, HopError | StoreError)
            flash(TRY_LATER if hidden else sentence(one_line(cause(error), NOTICE_CHARACTERS)), "bad")
        return go_to(request.form.get("back", ""))

    return view


def choice(name: str, *allowed: Any) -> Any:
    """The value of a form's field, which our own pages only ever set to one of `allowed`."""
    if request.form.get(name) not in allowed:
        abort(HTTPStatus.BAD_REQUEST, f"The form's `{name}` must be one of: {', '.join(allowed)}.")
    return request.form[name]


def here() -> str:
    """This page, in the form that `go_to` takes."""
    return quote(request.path) + (f"?{quote(request.query_string, '%&=+')}" if request.query_string else "")


def go_to(path: str) -> ResponseReturnValue:
    """Redirect to a page of ours that the browser named. Any other target becomes the overview."""
    return redirect(request.script_root + (path if OWN_PAGE.fullmatch(path) else "/"), HTTPStatus.SEE_OTHER)
