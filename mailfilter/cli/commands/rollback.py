"""`mailfilter rollback`."""

import click

from mailfilter.cli.storing import open_node, with_store
from mailfilter.config import Config


@click.command("rollback")
@click.option("--release", is_flag=True, help="Let training resume after a rollback.")
@with_store
def command(config: Config, release: bool) -> None:
    """Go back a model, clear the corrections, and stop training until released."""
    from mailfilter.store import models

    node = open_node(config)
    with node.database.write() as db:
        if release:
            said = "Training may resume." if models.release(db) else "No rollback was in force."
        else:
            earlier = models.roll_back(db).version
            node.installer.try_out(models.data(db, earlier))
            said = f"Back at model {earlier}. Mend the labels, then run `mailfilter rollback --release`."
    node.installer.update()
    click.echo(said)
