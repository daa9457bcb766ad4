"""`mailfilter examples`."""

import json
import sys
import time
from datetime import datetime

import click

from mailfilter.api.errors import MailfilterError
from mailfilter.cli.options import json_option
from mailfilter.cli.storing import open_node, with_store
from mailfilter.cli.terminal import printable
from mailfilter.config import Config
from mailfilter.labels.intake import Intake
from mailfilter.mail.message import Message
from mailfilter.store import examples, ledger
from mailfilter.store.lesson import CLASSES, Label
from mailfilter.store.node import Node

SOURCE = "examples"


@click.group("examples")
def command() -> None:
    """List, relabel and forget examples. An ID may be cut short."""


@command.command("list")
@click.option("--label", type=click.Choice(CLASSES))
@click.option("--source", help="As `examples sources` names it.")
@click.option("--doubtful", is_flag=True, help="Those that the model most disagrees with come first.")
@click.option("--limit", type=click.IntRange(min=0), default=50, show_default=True, help="0 lists all.")
@json_option
@with_store
def list_(
    config: Config, label: str | None, source: str | None, doubtful: bool, limit: int, as_json: bool
) -> None:
    """List examples, newest first. The score is from a fit that did not see the example."""
    with open_node(config).database.read() as db:
        found = examples.find(db, label=label, source=source, doubtful=doubtful, limit=limit or None)
        for example, raw in examples.with_bodies(db, found):
            message, when = Message(raw), datetime.fromtimestamp(example.at).astimezone()
            if as_json:
                known = {"id": example.identity, "label": example.label, "source": example.source}
                about = {"from": message.sender, "subject": message.subject, "score": example.score}
                click.echo(json.dumps(known | {"time": when.isoformat(timespec="seconds")} | about))
            else:
                score = "-" if example.score is None else f"{example.score:.3f}"
                known_text = f"{example.identity[:12]} {example.label:4} {score:5} {when:%Y-%m-%d %H:%M}"
                click.echo(
                    printable(f"{known_text} {example.source} {message.sender[:40]} {message.subject[:60]}")
                )


@command.command("sources")
@json_option
@with_store
def sources(config: Config, as_json: bool) -> None:
    """Count the examples of each source."""
    with open_node(config).database.read() as db:
        tally = examples.tally(db)
    for source in sorted({source for source, _ in tally}):
        ham, spam = tally[source, "ham"], tally[source, "spam"]
        row = {"source": source, "ham": ham, "spam": spam}
        click.echo(json.dumps(row) if as_json else f"{ham:7,} ham {spam:7,} spam  {printable(source)}")


@command.command("show")
@click.argument("identity", metavar="ID")
@with_store
def show(config: Config, identity: str) -> None:
    """Print a message as it is stored."""
    _, raw = _find(open_node(config), identity)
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
    _say(open_node(config), identities, label)
    click.echo(f"Labelled {len(identities):,} as {label}.")


@command.command("forget")
@click.argument("identities", nargs=-1, metavar="[ID]...")
@click.option("--source", help="Withdraw every label that this source gave.")
@with_store
def forget(config: Config, identities: tuple[str, ...], source: str | None) -> None:
    """Forget examples. They stay forgotten although their files are still there."""
    if bool(identities) == bool(source):
        raise click.UsageError("Give either IDs or --source.")
    node = open_node(config)
    if source:
        with node.database.write() as db:
            count = ledger.withdraw(db, source)
        if not count:
            raise MailfilterError(f"no label came from {source!r}; `mailfilter examples sources` lists them")
        node.installer.update()
        click.echo(f"Withdrew {count:,} labels.")
    else:
        _say(node, identities, "forget")
        click.echo(f"Forgot {len(identities):,}.")


def _say(node: Node, prefixes: tuple[str, ...], label: Label) -> None:
    intake = Intake(node)
    for identity, raw in [_find(node, prefix) for prefix in prefixes]:
        message = Message(raw)
        message.identity = identity  # as it was stored, even if another release would compute another
        intake.add(message, label, SOURCE, time.time())
    intake.flush()
    node.installer.update()


def _find(node: Node, prefix: str) -> tuple[str, bytes]:
    with node.database.read() as db:
        found = examples.find(db, prefix=prefix.lower(), limit=2)
        if len(found) != 1:
            raise MailfilterError(f"{'more than one' if found else 'no'} example has the id {prefix!r}")
        ((example, raw),) = examples.with_bodies(db, found)
        return example.identity, raw
