"""`mailfilter examples`."""

import json
import sys
from typing import Any

import click
import msgspec

from mailfilter.admin import examples
from mailfilter.cli.options import json_option
from mailfilter.cli.storing import open_node, with_store
from mailfilter.cli.terminal import printable
from mailfilter.config import Config
from mailfilter.store.lesson import CLASSES, Label


@click.group("examples")
def command() -> None:
    """List, relabel and forget examples. An ID may be cut short."""


@command.command("list")
@click.option("--label", type=click.Choice(CLASSES))
@click.option("--source", help="As `examples sources` names it.")
@click.option("--doubtful", is_flag=True, help="Those that the model most disagrees with come first.")
@click.option("--set-aside", is_flag=True, help="Only those whose label does not train the common model.")
@click.option("--limit", type=click.IntRange(min=0), default=50, show_default=True, help="0 lists all.")
@json_option
@with_store
def list_(config: Config, limit: int, as_json: bool, **filters: Any) -> None:
    """List examples, newest first. The score is from a fit that did not see the example."""
    for each in examples.list_examples(open_node(config), limit=limit or None, **filters):
        if as_json:
            click.echo(json.dumps(msgspec.to_builtins(each) | {"time": each.time.isoformat()}))
        else:
            score = "-" if each.score is None else f"{each.score:.3f}"
            known = f"{each.id[:12]} {each.label:4} {score:5} {each.time:%Y-%m-%d %H:%M} {each.source}"
            aside = f" [set aside: {each.set_aside}]" if each.set_aside else ""
            click.echo(printable(f"{known}{aside} {each.sender[:40]} {each.subject[:60]}"))


@command.command("sources")
@json_option
@with_store
def sources(config: Config, as_json: bool) -> None:
    """Count the examples of each source."""
    for each in examples.list_sources(open_node(config)):
        aside = f" ({each.set_aside:,} set aside)" if each.set_aside else ""
        line = f"{each.ham:7,} ham {each.spam:7,} spam  {printable(each.source)}{aside}"
        click.echo(json.dumps(msgspec.to_builtins(each)) if as_json else line)


@command.command("show")
@click.argument("identity", metavar="ID")
@with_store
def show(config: Config, identity: str) -> None:
    """Print a message as it is stored."""
    _, raw = examples.stored_message(open_node(config), identity)
    if sys.stdout.isatty():
        click.echo("\n".join(map(printable, raw.decode(errors="replace").expandtabs().split("\n"))))
    else:
        sys.stdout.buffer.write(raw)


@command.command("relabel")
@click.argument("identities", nargs=-1, required=True, metavar="ID...")
@click.argument("label", type=click.Choice(CLASSES))
@with_store
def relabel(config: Config, identities: tuple[str, ...], label: Label) -> None:
    """Give examples another label."""
    examples.relabel(open_node(config), identities, label)
    click.echo(f"Labelled {len(identities):,} as {label}.")


@command.command("forget")
@click.argument("identities", nargs=-1, metavar="[ID]...")
@click.option("--source", help="Withdraw every label that this source gave.")
@with_store
def forget(config: Config, identities: tuple[str, ...], source: str | None) -> None:
    """Forget examples. They stay forgotten although their files are still there."""
    if bool(identities) == bool(source):
        raise click.UsageError("Give either IDs or --source.")
    if source:
        click.echo(f"Withdrew {examples.withdraw_source(open_node(config), source):,} labels.")
    else:
        examples.relabel(open_node(config), identities, "forget")
        click.echo(f"Forgot {len(identities):,}.")
