"""The site's allow and block lists."""

from flask import Blueprint, render_template, request

from mailfilter.adjust.listings import Side
from mailfilter.admin import listings
from mailfilter.web.context import log_action, site
from mailfilter.web.forms import action, choice
from mailfilter.web.paging import paged

pages = Blueprint("senders", __name__, url_prefix="/senders")


@pages.get("")
def page() -> str:
    return render_template(
        "senders.html", listings=paged(listings.all_listings(site.node)), policy=site.config.policy
    )


@pages.post("/add")
@action
def add() -> str:
    side = Side(choice("side", *Side))
    party = listings.add_listing(site.node, request.form["party"], side)
    log_action(side, party=party)
    return f"Mail from {party} is now " + ("allowed." if side is Side.ALLOW else "blocked.")


@pages.post("/remove")
@action
def remove() -> str:
    party = request.form["party"]
    listings.remove_listing(site.node, party)
    log_action("unlist", party=party)
    return f"Removed {party} from the lists."
