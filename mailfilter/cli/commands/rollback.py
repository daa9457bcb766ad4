"""`mailfilter rollback`."""

import click

from mailfilter.cli.storing import open_node, with_store
from mailfilter.config import Config


@click.command("rollback")
@click.option("--release", is_flag=True, help="Let training resume after a rollback.")
@with_store
def command(config: Config, release: bool) -> None:
    """Go back a model, clear the corrections, and stop training until released."""
    from mailfilter.admin.models import resume_training, roll_back

    node = open_node(config)
    if release:
        click.echo("Training may resume." if resume_training(node) else "No rollback was in force.")
    else:
        click.echo(
            f"Back at model {roll_back(node)}. Mend the labels, then run `mailfilter rollback --release`."
        )
