"""`mailfilter preferences`."""

import click
import msgspec

from mailfilter.admin import preferences
from mailfilter.cli.options import json_option
from mailfilter.cli.storing import open_node, with_store
from mailfilter.cli.terminal import printable
from mailfilter.config import Config


@click.group("preferences")
def command() -> None:
    """List, set and undo users' own preferences.

    A SENDER is an address, a domain, or list:ID for a mailing list.
    """


@command.command("list")
@click.argument("user", required=False)
@json_option
@with_store
def list_(config: Config, user: str | None, as_json: bool) -> None:
    """List what each user's moves and choices say of each sender."""
    for each in preferences.list_preferences(open_node(config), user):
        line = f"{each.time:%Y-%m-%d %H:%M} {each.wish:14} {each.moves or '-':>4} {each.user} {each.sender}"
        click.echo(msgspec.json.encode(each).decode() if as_json else printable(line))


@command.command("always")
@click.argument("user")
@click.argument("sender")
@with_store
def always(config: Config, user: str, sender: str) -> None:
    """Always deliver a sender's authenticated mail to a user."""
    preferences.set_preference(open_node(config), user, sender, wanted=True)
    click.echo(f"Mail from {sender} is now ham for {user}, whenever it is authenticated.")


@command.command("never")
@click.argument("user")
@click.argument("sender")
@with_store
def never(config: Config, user: str, sender: str) -> None:
    """Treat a sender's mail as spam for a user."""
    preferences.set_preference(open_node(config), user, sender, wanted=False)
    click.echo(f"Mail from {sender} is now spam for {user}.")


@command.command("undo")
@click.argument("user")
@click.argument("sender", required=False)
@click.option("--all", "everything", is_flag=True, help="Undo all of the user's preferences.")
@with_store
def undo(config: Config, user: str, sender: str | None, everything: bool) -> None:
    """Remove a preference, and withdraw the user's labels that set it."""
    if everything == (sender is not None):
        raise click.UsageError("Give either a SENDER or --all.")
    click.echo(f"Undid {preferences.undo_preference(open_node(config), user, sender):,}.")
