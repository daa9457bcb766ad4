"""`mailfilter train`."""

import json

import click

from mailfilter.api.errors import MailfilterError
from mailfilter.cli import report
from mailfilter.cli.options import json_option
from mailfilter.cli.storing import open_node, with_store
from mailfilter.cli.terminal import progress_bars, warn
from mailfilter.config import Config


@click.command("train")
@click.option("--force", is_flag=True, help="Publish even if the guard or a rollback would hold the model.")
@json_option
@with_store
def command(config: Config, force: bool, as_json: bool) -> None:
    """Read the watched folders, train now, and publish the model."""
    from mailfilter.admin.models import train_now
    from mailfilter.store.models import TrainingOutcome
    from mailfilter.training.giveaways import giveaways_in_store
    from mailfilter.training.overview import overview

    node = open_node(config)
    with progress_bars() as progress:
        outcome, detail = train_now(node, progress, force=force)
    with node.database.read() as db:
        for warning in giveaways_in_store(db):
            warn(warning)
    view = overview(config, node.database)
    if as_json:
        click.echo(json.dumps({"outcome": outcome, **report.as_builtins(view)}))
    if outcome is TrainingOutcome.HELD:
        raise MailfilterError(f"the new model is held: {detail} (`train --force` publishes it)")
    if outcome is not TrainingOutcome.PUBLISHED:
        raise MailfilterError(detail)
    if not as_json:
        report.show(report.model_lines(view))
