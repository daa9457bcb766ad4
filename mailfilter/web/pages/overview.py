"""Whether all is well, and the traffic."""

from collections import Counter
from collections.abc import Iterator

from flask import Blueprint, render_template, request

from mailfilter.admin import status, traffic
from mailfilter.admin.wording import counted
from mailfilter.api.verdict import Verdict
from mailfilter.daemon.health import Status
from mailfilter.delivery.quarantine import Quarantine
from mailfilter.store.examples import Standing
from mailfilter.store.models import TrainingOutcome
from mailfilter.training.overview import Overview
from mailfilter.web.chart import chart
from mailfilter.web.context import site

pages = Blueprint("overview", __name__)

SPANS = {
    "24 hours": (traffic.by_hour, 24, "%H:%M"),
    "7 days": (traffic.by_day, 7, "%a %-d"),
    "30 days": (traffic.by_day, 30, "%-d %b"),
}


@pages.get("/")
def page() -> str:
    span = request.args.get("span", "")
    span = span if span in SPANS else next(iter(SPANS))
    count_by, number, time_format = SPANS[span]
    activity, learning = status.activity(site.config), status.learning(site.config)
    periods = count_by(site.node.database, number) if isinstance(learning, Overview) else []
    return render_template(
        "overview.html",
        troubles=dict(_troubles(activity, learning)),
        down=isinstance(activity, status.Activity) and activity.health.status is Status.DOWN,
        activity=activity if isinstance(activity, status.Activity) else None,
        learning=learning if isinstance(learning, Overview) else None,
        spans=SPANS,
        span=span,
        chart=chart(periods, time_format) if periods else None,
        verdicts=sum((period.verdicts for period in periods), Counter[str]()),
        actions=sum((period.actions for period in periods), Counter[str]()),
        all_verdicts=Verdict,
        held=sum(not file.rejected for file in Quarantine(site.config).files()),
        config=site.config,
    )


def _troubles(
    activity: status.Activity | status.NoAnswer | None, learning: Overview | status.StoreDown
) -> Iterator[tuple[str, str]]:
    """Each one's name and sentence. The daemon's own come last, and replace any of the same name."""
    if isinstance(learning, status.StoreDown):
        yield "store", learning.store_error
    elif learning.rolled_back:
        yield "training", "it is stopped by a rollback"
    elif (last := learning.last_training) and last.outcome in (TrainingOutcome.HELD, TrainingOutcome.FAILED):
        what = "a new model is held" if last.outcome == TrainingOutcome.HELD else "the last one failed"
        yield "training", f"{what}: {last.detail}"
    elif left_out := learning.set_aside.get(Standing.CONTRADICTED):
        yield "training", f"the guard has left out {counted(left_out, 'label')}; see Learning"
    if isinstance(activity, status.Activity):
        yield from activity.health.troubles.items()
    else:
        yield (
            "daemon",
            f"its health cannot be read: {activity.error if activity else 'it has not announced itself'}",
        )
