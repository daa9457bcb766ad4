"""`mailfilter restore`."""

from pathlib import Path

import click

from mailfilter.cli.storing import open_node, with_store
from mailfilter.cli.terminal import progress_bars
from mailfilter.config import Config


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@with_store
def command(config: Config, file: Path) -> None:
    """Merge a backup into the store. Where both have a label, the later one wins."""
    from mailfilter.store import backup

    node = open_node(config)
    with progress_bars() as progress:
        count = backup.restore(node.database, file, progress)
    node.installer.update()
    click.echo(
        f"Restored {count:,} examples. A running daemon retrains; without one, run `mailfilter train`."
    )
