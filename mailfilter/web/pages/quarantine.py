"""Held mail and copies of rejected mail, with actions on several at once."""

from collections.abc import Callable

from flask import Blueprint, render_template, request

from mailfilter.admin import quarantine
from mailfilter.admin.wording import counted
from mailfilter.api.errors import MailfilterError, cause
from mailfilter.delivery.reply import HopError
from mailfilter.mail.recipients import readable
from mailfilter.store.record import Query
from mailfilter.web.context import log_action, site
from mailfilter.web.forms import action, choice
from mailfilter.web.paging import paged
from mailfilter.web.searching import asked

pages = Blueprint("quarantine", __name__, url_prefix="/quarantine")


@pages.get("")
def page() -> str:
    query = asked()
    return render_template(
        "quarantine.html",
        found=paged(site.held.search(query)),
        searched=query != Query(),
        policy=site.config.policy,
    )


@pages.post("")
@action
def act() -> str:
    step, done = STEPS[choice("do", *STEPS)]
    chosen, finished, faults = dict.fromkeys(request.form.getlist("id")), 0, []
    if not chosen:
        raise MailfilterError("tick at least one message first")
    for message_id in chosen:
        try:
            step(message_id)
            finished += 1
        except MailfilterError as error:
            faults.append(cause(error))
            if isinstance(error, HopError):  # each of the others would wait for it in vain
                break
    if faults:
        raise MailfilterError(f"{done.format(f'{finished} of {len(chosen)}')} The first fault: {faults[0]}")
    return done.format(counted(finished, "message"))


def _release(message_id: str) -> None:
    answers = quarantine.release(site.config, message_id)
    if reached := [readable(recipient) for recipient, reply in answers.items() if reply.ok]:
        log_action("release", id=message_id, recipients=reached)
    for recipient, reply in answers.items():
        if not reply.ok:
            raise MailfilterError(f"{message_id} is still held for {readable(recipient)}: {reply}")


def _delete(message_id: str) -> None:
    quarantine.discard(site.config, message_id, as_spam=False)
    log_action("delete", id=message_id)


def _junk(message_id: str) -> None:
    quarantine.discard(site.config, message_id, as_spam=True)
    log_action("delete", id=message_id, label="spam")


STEPS: dict[str, tuple[Callable[[str], None], str]] = {
    "release": (_release, "Released {}."),
    "spam": (_junk, "Learned as spam and deleted {}."),
    "delete": (_delete, "Deleted {}."),
}
