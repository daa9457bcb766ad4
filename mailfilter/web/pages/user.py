"""A user's own page, reached by the signed link in their digest. Only a button changes anything."""

from http import HTTPStatus

from flask import Blueprint, abort, g, render_template, request

from mailfilter.admin import links, preferences, quarantine
from mailfilter.admin.own_mail import OwnMail, obstacle
from mailfilter.admin.wording import is_plain_address
from mailfilter.api.errors import MailfilterError
from mailfilter.store.errors import StoreError
from mailfilter.store.lesson import source_of
from mailfilter.web.context import log_action, site
from mailfilter.web.forms import action, choice
from mailfilter.web.paging import paged

pages = Blueprint("user", __name__, url_prefix="/my/<token>")

BAD_LINK = "This link has expired or is incomplete. Use the one in your newest digest, or ask the postmaster."
SENT = "The message is on its way to your inbox."


@pages.before_request
def check_link() -> None:
    user = links.user_of(site.config, (request.view_args or {})["token"])
    g.who = user and source_of(user)
    if not user:
        abort(HTTPStatus.FORBIDDEN, BAD_LINK)
    g.own = OwnMail(site.config, user)


@pages.get("")
def page(token: str) -> str:
    try:
        wishes = preferences.list_preferences(site.node, g.own.user)
    except StoreError:  # releasing needs no store, so the page goes on without the preferences
        wishes = []
    return render_template(
        "user.html",
        token=token,
        user=g.own.user,
        held=paged(g.own.all(site.held)),
        obstacle=obstacle,
        wishes=paged(wishes, "senders"),
        wished={each.sender: each.wish for each in wishes},
        days=site.config.policy.quarantine_days,
    )


@pages.get("/<message_id>")
def message(token: str, message_id: str) -> str:
    try:
        record, mail = quarantine.describe(g.own.find_releasable(message_id)[0])
    except (MailfilterError, FileNotFoundError):
        abort(HTTPStatus.NOT_FOUND, "This message is not among those that you can release.")
    log_action("read", id=record.id)
    return render_template("user_message.html", token=token, record=record, mail=mail)


@pages.post("/<message_id>")
@action
def decide(token: str, message_id: str) -> str:
    own, wish = g.own, choice("do", "release", "always", "never")
    _, record = own.find(message_id) if wish == "never" else own.find_releasable(message_id)
    if wish != "release":
        if not is_plain_address(record.author):
            raise MailfilterError("this message does not name a sender that can be remembered")
        preferences.set_preference(site.node, own.user, record.author, wanted=wish == "always")
        log_action(wish, id=record.id, sender=record.author)
    if wish == "never":
        return f"Mail from {record.author} will be treated as spam for you."
    own.release(record.id)
    log_action("release", id=record.id, recipients=[own.user])
    if wish == "release":
        return SENT
    if site.config.verifiers:
        return f"{SENT} From now on, mail that is proven to be from {record.author} will be delivered."
    return f"{SENT} Your choice is saved, but it takes effect only once this site checks who sends mail."


@pages.post("")
@action
def undo(token: str) -> str:
    sender = request.form["sender"]
    preferences.undo_preference(site.node, g.own.user, sender)
    log_action("undo-preference", user=g.own.user, sender=sender)
    return f"Mail from {sender} will be judged like any other."
