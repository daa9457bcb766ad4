"""What every request must pass, and the headers that every answer carries."""

import hmac
from http import HTTPStatus
from urllib.parse import urlsplit

from flask import Response, abort, request, session

from mailfilter.adjust.parties import ip_address
from mailfilter.web.context import site

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # A user's link is a secret, so no other site may see it. `no-referrer` would blank our own `Origin`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}


def check_host() -> None:
    """Refuse a name that is not ours, since a stranger's page can point its own name at our address."""
    web = site.config.web
    name = (urlsplit(f"//{request.host}").hostname or "").removesuffix(".")
    ours = ["localhost", *web.hosts, *(each.host for each in (web.url, web.listen) if each)]
    if not name or not (ip_address(name) or name in map(str.lower, ours)):
        abort(HTTPStatus.BAD_REQUEST, "This name is not the console's. Add it to `hosts` under [web].")


def check_form() -> None:
    """Refuse a form that was not sent from one of our own pages."""
    if request.method != "POST":
        return
    url = site.config.web.url
    ours = (f"http://{request.host}", f"https://{request.host}", url and url.origin)
    if request.origin and request.origin not in ours:
        abort(HTTPStatus.FORBIDDEN, "This form came from another site, so nothing was done.")
    expected, given = session.get("csrf", ""), request.form.get("csrf", "")
    if not expected or not hmac.compare_digest(expected.encode(), given.encode()):
        abort(HTTPStatus.FORBIDDEN, "This form has expired, so nothing was done. Load the page again.")


def add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response
