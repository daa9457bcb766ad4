"""One message: why it got its verdict, and the next step."""

from http import HTTPStatus

from flask import Blueprint, abort, render_template

from mailfilter.admin import examples, explaining, listings
from mailfilter.admin.tickets import Ticket, open_ticket
from mailfilter.api.errors import MailfilterError
from mailfilter.api.facts import is_authenticated
from mailfilter.store.lesson import CLASSES
from mailfilter.web.context import log_action, site
from mailfilter.web.forms import action, choice

pages = Blueprint("message", __name__, url_prefix="/messages")


@pages.get("/<message_id>")
def page(message_id: str) -> str:
    ticket = _ticket(message_id)
    record = ticket.record
    if ticket.mail:
        log_action("read", id=record.id)
    return render_template(
        "message.html",
        record=record,
        mail=ticket.mail,
        held_for=ticket.held_for,
        reasons=[*explaining.reasons(record), *explaining.fate(record)],
        for_ticket=" ".join(explaining.sentences(record)),
        listed=listings.side_of(site.node, record.author),
        may_allow=bool(site.config.verifiers),
        authenticated=is_authenticated(record.author, record.facts),
        copy_days=site.config.history.copy_days,
    )


@pages.post("/<message_id>/label")
@action
def label(message_id: str) -> str:
    ticket, chosen = _ticket(message_id), choice("label", *CLASSES)
    if not ticket.mail:
        raise MailfilterError("no copy of this message is kept, so it cannot be learned")
    examples.label_message(site.config, ticket.mail.raw, chosen)
    log_action("label", id=ticket.record.id, label=chosen)
    return f"It will be learned as {chosen}."


def _ticket(message_id: str) -> Ticket:
    ticket = open_ticket(site.node, message_id)
    if not ticket:
        abort(HTTPStatus.NOT_FOUND, "No message has this id. Its record may have expired.")
    return ticket
