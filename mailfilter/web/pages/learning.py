"""What the filter has been taught, by whom, and the ways to take it back."""

from http import HTTPStatus

from flask import Blueprint, abort, render_template, request

from mailfilter.admin import examples, models, preferences
from mailfilter.admin.wording import counted
from mailfilter.api.errors import MailfilterError
from mailfilter.mail.message import Message
from mailfilter.store.errors import StoreError
from mailfilter.store.lesson import CLASSES
from mailfilter.store.record import storable
from mailfilter.training.overview import overview
from mailfilter.web.context import log_action, site
from mailfilter.web.forms import action, choice
from mailfilter.web.paging import paged, rows_needed
from mailfilter.web.searching import parameter

pages = Blueprint("learning", __name__, url_prefix="/learning")


@pages.get("")
def page() -> str:
    sources = sorted(examples.list_sources(site.node), key=lambda each: -each.ham - each.spam)
    return render_template(
        "learning.html",
        view=overview(site.config, site.node.database),
        versions=models.kept_models(site.node),
        sources=paged(sources),
    )


@pages.get("/examples")
def example_list() -> str:
    view, source = parameter("view"), parameter("source") or None
    found = examples.list_examples(
        site.node,
        source=source,
        doubtful=view == "doubtful",
        set_aside=view == "set-aside",
        limit=rows_needed(),
    )
    return render_template("examples.html", examples=paged(found), view=view, source=source)


@pages.get("/examples/<identity>")
def example(identity: str) -> str:
    try:
        identity, raw = examples.stored_message(site.node, storable(identity))
    except StoreError:
        raise
    except MailfilterError:
        abort(HTTPStatus.NOT_FOUND, "No example has this id. It may have been forgotten.")
    log_action("read", example=identity)
    return render_template("example.html", identity=identity, mail=Message(raw))


@pages.get("/preferences")
def preference_list() -> str:
    user = "".join(parameter("user").split())
    found = preferences.list_preferences(site.node, user or None, rows_needed())
    return render_template("preferences.html", preferences=paged(found), user=user)


@pages.post("/preferences/undo")
@action
def undo_preference() -> str:
    user, sender = request.form["user"], request.form["sender"]
    preferences.undo_preference(site.node, user, sender)
    log_action("undo-preference", user=user, sender=sender)
    return f"Removed the preference of {user} for {sender}."


@pages.post("/relabel")
@action
def relabel() -> str:
    node, chosen, label = site.node, request.form.getlist("id"), choice("label", *CLASSES, "forget")
    if not chosen:
        raise MailfilterError("tick at least one example first")
    site.main_thread.call(lambda: examples.relabel(node, chosen, label))
    log_action("relabel", examples=chosen, label=label)
    number = counted(len(chosen), "example")
    return f"Forgot {number}." if label == "forget" else f"Labelled {number} as {label}."


@pages.post("/withdraw")
@action
def withdraw() -> str:
    source = request.form["source"]
    count = examples.withdraw_source(site.node, source)
    log_action("withdraw", source=source, labels=count)
    return f"Withdrew {counted(count, 'label')} from {source}."


@pages.post("/publish")
@action
def publish() -> str:
    models.publish_held(site.node)
    log_action("publish")
    return "The model is being trained again, and will be published whatever the guard says."


@pages.post("/rollback")
@action
def roll_back() -> str:
    if [each.version for each in models.kept_models(site.node)[:1]] != [request.form["live"]]:
        raise MailfilterError("the live model has changed since the page was loaded, so nothing was done")
    version = models.roll_back(site.node)
    log_action("rollback", model=version)
    return f"Back at model {version}. Mend the labels, then resume training."


@pages.post("/resume")
@action
def resume() -> str:
    resumed = models.resume_training(site.node)
    log_action("resume")
    return "Training has resumed." if resumed else "No rollback was in force."
