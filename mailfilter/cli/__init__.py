"""The command line. Each module in `commands` is one command, imported only when it is used."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys

import click

from mailfilter.api.errors import MailfilterError, cause
from mailfilter.cli import commands


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mailfilter")
def mailfilter() -> None:
    """An email filter that votes on each message and learns from folders."""


def main() -> None:
    # Work is spread over processes, and a parent must have no threads when it forks.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Collections while importing and at exit would take a fifth of a short command's time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        mailfilter(prog_name="mailfilter", obj="a process of its own")
    except (MailfilterError, OSError) as error:
        click.echo(f"mailfilter: {cause(error)}", err=True)
        sys.exit(getattr(error, "exit_code", 1))
