"""`mailfilter demo`"""

import signal
import sys
import tempfile
from pathlib import Path

import click

from mailfilter.cli.options import Settings, with_settings
from mailfilter.web import require_extra


@click.command("demo")
@click.option("--web", is_flag=True, help="End in the console, and keep it open until Ctrl-C.")
@with_settings
def command(_: Settings, web: bool) -> None:
    """Show the whole loop on sample mail, with a daemon of its own.

    It works in a temporary folder, and leaves your config and state alone even if you name them.
    """
    from mailfilter.demo import tour

    if web:
        require_extra("the console")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, which stops the daemon
    with tempfile.TemporaryDirectory(prefix="mailfilter-demo-") as folder:
        tour.run(Path(folder), web=web)
