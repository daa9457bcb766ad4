"""`mailfilter status`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click
import msgspec

from mailfilter.admin.wording import span
from mailfilter.cli import report
from mailfilter.cli.options import json_option
from mailfilter.cli.storing import open_node, with_store
from mailfilter.config import Config
from mailfilter.daemon.announcement import daemon_runs
from mailfilter.labels import label_queue
from mailfilter.store.errors import StoreError

if TYPE_CHECKING:
    from mailfilter.admin.status import Activity, StoreDown

HEADINGS = {
    "next_hop_faults": "Next hop",
    "connections": "Connected",
    "corrected": "Corrected to",
    "part_failures": "Failed parts",
}
"""The heading of each count for which its name will not do."""


@click.command("status")
@json_option
@with_store
def command(config: Config, as_json: bool) -> None:
    """Show the examples, the model, and what the running daemon has done."""
    from mailfilter.admin import status

    if label_queue.waiting(config) and not daemon_runs(config):
        with suppress(StoreError):  # it is shown below
            open_node(config)
    facts: dict[str, Any]
    if isinstance(view := status.learning(config), status.StoreDown):
        facts, lines = {"examples": None, **msgspec.to_builtins(view)}, list(_store_down_lines(view))
    else:
        facts, lines = report.as_builtins(view), [*report.learning_lines(view), *report.model_lines(view)]
    facts["queued_labels"] = view.queued  # Scripts may still read it as `spooled`.
    match status.activity(config):
        case None:
            facts["daemon"] = None
            lines.append(("Daemon", "not running"))
        case status.NoAnswer(address, error):
            facts["daemon"] = {"error": error}
            lines.append(("Daemon", f"running, but its metrics at {address} cannot be read: {error}"))
        case status.Activity(health, seconds, counts) as activity:
            facts["daemon"] = {
                **counts,
                "uptime": {"seconds": seconds},
                "health": msgspec.to_builtins(health),
            }
            lines += _daemon_lines(activity)
    if as_json:
        click.echo(json.dumps(facts))
    else:
        report.show(lines)


def _store_down_lines(view: "StoreDown") -> Iterator[report.Line]:
    yield "Examples", f"unknown: {view.store_error}"
    yield "", f"{view.queued:,} submitted labels wait for it"
    yield "Model", f"{view.model}, from this node's copy" if view.model else "none"


def _daemon_lines(activity: "Activity") -> Iterator[report.Line]:
    yield "Daemon", f"running for {span(activity.uptime_seconds)}"
    yield "Health", activity.health.status
    for name, sentence in activity.health.troubles.items():
        yield "", f"{name}: {sentence}"
    for name, counts in activity.counts.items():
        if any(counts.values()):
            yield HEADINGS.get(name, name.replace("_", " ").capitalize()), report.listed(counts)
