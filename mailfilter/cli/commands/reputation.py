"""`mailfilter reputation`."""

from pathlib import Path

import click
import msgspec

from mailfilter.admin import reputation
from mailfilter.cli.options import json_option
from mailfilter.cli.storing import open_node, with_store
from mailfilter.cli.terminal import printable, progress_bars, warn
from mailfilter.config import Config
from mailfilter.mailboxes.names import Role


@click.group("reputation")
def command() -> None:
    """Show, reset and seed what is known of senders.

    A NAME is an address, a domain, a list's identifier, an IP address, or a user's login.
    """


@command.command("show")
@click.argument("name")
@json_option
@with_store
def show(config: Config, name: str, as_json: bool) -> None:
    """Show who wrote to a sender, since when it has authenticated, and how its mail was labelled."""
    found = reputation.show_reputation(open_node(config), name)
    for each in found:
        click.echo(msgspec.json.encode(each).decode() if as_json else printable(_line(each)))
    if not found:
        warn(f"nothing is known of {name}")


@command.command("reset")
@click.argument("name")
@click.option("--correspondents", is_flag=True, help="Also forget whom this user has written to.")
@with_store
def reset(config: Config, name: str, correspondents: bool) -> None:
    """Forget what is known of a sender, or let a deferred account send again."""
    count = reputation.reset_reputation(open_node(config), name, correspondents=correspondents)
    click.echo(f"Records forgotten: {count:,}.")


@command.command("seed")
@click.argument("paths", nargs=-1, required=True, type=Path)
@click.option("--sent", is_flag=True, help="Take it all as sent mail, whatever its folders are named.")
@with_store
def seed(config: Config, paths: tuple[Path, ...], sent: bool) -> None:
    """Learn correspondents from Sent folders, and senders from other mail. Junk and Trash are left out."""
    with progress_bars() as progress:
        counts = reputation.seed_reputation(open_node(config), paths, warn, sent=sent, progress=progress)
    click.echo(f"Learned from {counts[Role.SENT]:,} sent and {counts[Role.KEPT]:,} received messages.")
    if not config.verifiers and not sent:
        warn("received mail teaches only lists and forwarders without `policy.trusted_authserv_ids`")


def _line(known: reputation.KnownSender) -> str:
    notes = [f"for {known.user}"] if known.user else []
    if known.first and known.last:
        notes.append(f"{known.messages:,} seen from {known.first:%Y-%m-%d} to {known.last:%Y-%m-%d}")
    if known.ham or known.spam:
        notes.append(f"labelled {known.ham:,} ham and {known.spam:,} spam")
    return f"{known.kind:9} {known.address or known.name}: {', '.join(notes)}"
