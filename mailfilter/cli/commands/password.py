"""`mailfilter password`."""

import sys

import click

from mailfilter.admin.password import Password
from mailfilter.cli.options import Settings, with_settings


@click.command("password")
@with_settings
def command(settings: Settings) -> None:
    """Set the console's password, and sign everybody out.

    It asks at the terminal, or else reads the first line of standard input.
    """
    password = Password(settings.load())
    if sys.stdin.isatty():
        password.set(click.prompt("New password", hide_input=True, confirmation_prompt=True))
    else:
        password.set(sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n"))
    click.echo("The console's password is set.")
