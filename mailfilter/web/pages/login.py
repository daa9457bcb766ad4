"""Signing in and out. Every page needs a session unless its blueprint is listed here."""

import math
from http import HTTPStatus

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from mailfilter.web.context import client, log_action, site
from mailfilter.web.forms import go_to, here

pages = Blueprint("login", __name__)

POSTMASTER = "postmaster"
OPEN_BLUEPRINTS = ("login", "user")


def require_session() -> ResponseReturnValue | None:
    g.who = POSTMASTER if site.sessions.is_open(session.get("token", "")) else None
    if g.who:
        site.read_ahead.ask()
    if g.who or request.endpoint in ("static", None) or request.blueprint in OPEN_BLUEPRINTS:
        return None
    wanted = here() if request.method == "GET" else "/"
    return redirect(url_for("login.form", next=None if wanted == "/" else wanted), HTTPStatus.SEE_OTHER)


@pages.get("/login")
def form(problem: str = "") -> str:
    return render_template("login.html", has_password=site.password.is_set, problem=problem)


@pages.post("/login")
def sign_in() -> ResponseReturnValue:
    if wait := site.attempts.begin(client()):
        problem = f"Too many wrong passwords. Try again in {math.ceil(wait / 60)} min."
        return form(problem), HTTPStatus.TOO_MANY_REQUESTS, {"Retry-After": str(wait)}
    if not site.password.matches(request.form.get("password", "")):
        log_action("wrong-password")
        return form("That is not the password."), HTTPStatus.FORBIDDEN
    site.attempts.succeeded(client())
    session.clear()
    session["token"], g.who = site.sessions.begin(), POSTMASTER
    log_action("sign-in")
    return go_to(request.args.get("next", ""))


@pages.post("/logout")
def sign_out() -> ResponseReturnValue:
    if g.who:
        site.sessions.end(session["token"])
        log_action("sign-out")
    session.clear()
    return redirect(url_for("login.form"), HTTPStatus.SEE_OTHER)
