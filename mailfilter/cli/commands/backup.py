"""`mailfilter backup`."""

from pathlib import Path

import click

from mailfilter.api.errors import MailfilterError
from mailfilter.cli.storing import open_node, with_store
from mailfilter.cli.terminal import progress_bars
from mailfilter.config import Config


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@with_store
def command(config: Config, file: Path) -> None:
    """Write the examples and their labels to one portable FILE. The daemon may keep running."""
    from mailfilter.store import backup

    if not file.parent.is_dir() or (file.exists() and not file.is_file()):
        raise MailfilterError(f"cannot write {file}: give a regular file in a folder that exists")
    with progress_bars() as progress:
        count = backup.write(open_node(config).database, file, progress)
    click.echo(f"Wrote {count:,} examples to {file}.")
