"""`mailfilter status`."""

import json

import click

from mailfilter.cli import report, scrape
from mailfilter.cli.options import json_option
from mailfilter.cli.storing import open_node, with_store
from mailfilter.config import Config
from mailfilter.config.serving import Address
from mailfilter.daemon import announcement
from mailfilter.labels import label_queue
from mailfilter.store.errors import StoreError
from mailfilter.store.installed import Installed


@click.command("status")
@json_option
@with_store
def command(config: Config, as_json: bool) -> None:
    """Show the examples, the model, and what the running daemon has done."""
    from mailfilter.store.database import Database
    from mailfilter.training.overview import overview

    running = announcement.daemon_runs(config)
    try:
        if not running and label_queue.waiting(config):
            open_node(config)
        view = overview(config, Database(config))
        facts, lines = report.as_builtins(view), [*report.learning_lines(view), *report.model_lines(view)]
    except StoreError as error:
        model, spooled = Installed.read(config.state).model, len(label_queue.waiting(config))
        facts = {"examples": None, "model": model, "spooled": spooled, "store_error": str(error)}
        lines = [("Examples", f"unknown: {error}"), ("", f"{spooled:,} submitted labels wait for it")]
        lines.append(("Model", f"{model}, from this node's copy" if model else "none"))
    facts["daemon"] = None
    if running:
        address = Address(announcement.last_announcement(config).metrics or config.metrics.listen)
        try:
            facts["daemon"] = summary = scrape.summarise(address)
            lines += scrape.daemon_lines(summary)
        except OSError as error:
            facts["daemon"] = {"error": str(error)}
            lines.append(("Daemon", f"running, but its metrics at {address} cannot be read: {error}"))
    else:
        lines.append(("Daemon", "not running"))
    if as_json:
        click.echo(json.dumps(facts))
    else:
        report.show(lines)
