"""The Flask application: its pages, its guards, and what its templates may use."""

import logging
import secrets
from http import HTTPStatus

from flask import Flask, g, render_template, request, session
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from markupsafe import Markup
from werkzeug.exceptions import HTTPException

from mailfilter.admin import wording
from mailfilter.admin.links import signing_key
from mailfilter.api.errors import MailfilterError, cause
from mailfilter.web import forms, guards
from mailfilter.web.context import Console
from mailfilter.web.pages import history, learning, login, message, overview, quarantine, scan, senders, user

log = logging.getLogger(__name__)

PAGES = (history, learning, login, message, overview, quarantine, scan, senders, user)
UPLOAD_BYTES = 25 << 20
FILTERS = {
    "counted": wording.counted,
    "full_time": wording.full_time,
    "number": "{:,}".format,
    "one_line": wording.one_line,
    "percent": "{:.2%}".format,
    "sentence": wording.sentence,
    "short_time": wording.short_time,
    "span": wording.span,
}


class Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        """TLS ends at a proxy, so only a form's `Origin` tells us that the browser is using it."""
        if (request.origin or "").startswith("https://"):
            session["https"] = True
        return bool(session.get("https"))


def create_app(console: Console) -> Flask:
    app = Flask("mailfilter.web")
    app.extensions["mailfilter"] = console
    app.secret_key = signing_key(console.config)
    app.session_interface = Cookies()
    app.config.update(
        SESSION_COOKIE_NAME="mailfilter",
        SESSION_COOKIE_SAMESITE="Lax",
        MAX_CONTENT_LENGTH=UPLOAD_BYTES,
        MAX_FORM_MEMORY_SIZE=UPLOAD_BYTES,
    )
    app.jinja_options = {
        "undefined": StrictUndefined,
        "finalize": _visible,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.add_template_global(_csrf_token, "csrf_token")
    app.add_template_global(forms.here)
    app.jinja_env.filters.update(FILTERS)
    app.add_template_test(wording.is_plain_address, "plain_address")
    for guard in (guards.check_host, login.require_session, guards.check_form):
        app.before_request(guard)
    app.after_request(guards.add_headers)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(Exception, _fault)
    for module in PAGES:
        app.register_blueprint(module.pages)
    return app


def _visible(value: object) -> object:
    """Every value passes through here on its way into a page, just before it is escaped."""
    return wording.visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _csrf_token() -> str:
    return str(session.setdefault("csrf", secrets.token_urlsafe(16)))


def _refusal(error: HTTPException) -> ResponseReturnValue:
    return _error_page(error.name.capitalize(), error.description or ""), error.code or HTTPStatus.BAD_REQUEST


def _fault(error: Exception) -> ResponseReturnValue:
    """Only the postmaster is told the cause. Flask's own log line would give away a user's link."""
    unexpected = not isinstance(error, MailfilterError | OSError)
    log.error("a page failed", extra={"page": request.endpoint, "cause": cause(error)}, exc_info=unexpected)
    text = cause(error) if _signed_in() else forms.TRY_LATER
    return _error_page("That did not work", text), HTTPStatus.SERVICE_UNAVAILABLE


def _error_page(title: str, text: str) -> str:
    return render_template("error.html", title=title, text=text, signed_in=_signed_in())


def _signed_in() -> bool:
    return bool(g.get("who") == login.POSTMASTER)
