"""`mailfilter quarantine`: held mail, and copies of rejected mail."""

import asyncio
import json
import sys
from contextlib import suppress
from datetime import datetime
from typing import Any

import click

from mailfilter.api.errors import MailfilterError
from mailfilter.cli.options import Settings, json_option, with_settings
from mailfilter.cli.terminal import printable, warn
from mailfilter.config import Config
from mailfilter.delivery.quarantine import Held, Quarantine
from mailfilter.delivery.release import release
from mailfilter.labels.label_queue import submit
from mailfilter.mail.message import Message
from mailfilter.mail.recipients import readable


@click.group()
def command() -> None:
    """List, show and release held and rejected mail."""


@command.command("list")
@with_settings
@click.option("--recipient", metavar="ADDRESS", help="Only mail for this address.")
@json_option
def list_messages(settings: Settings, recipient: str | None, as_json: bool) -> None:
    """List held and rejected mail, oldest first."""
    for held in Quarantine(settings.load()).entries():
        try:
            with suppress(FileNotFoundError):  # released or expired meanwhile
                facts = _describe(held)[0]
                if recipient is None or recipient.lower() in map(str.lower, facts["recipients"]):
                    line = "{id}  {time}  {action:10}  {from} -> {to}  {subject}".format_map(_as_text(facts))
                    click.echo(json.dumps(facts) if as_json else printable(line))
        except MailfilterError as error:
            warn(str(error))


@command.command()
@with_settings
@click.argument("message_id", metavar="ID")
@click.option("--raw", is_flag=True, help="Write the message's bytes, for a file or another program.")
@json_option
def show(settings: Settings, message_id: str, raw: bool, as_json: bool) -> None:
    """Show one message, found by the id in the list, the log or the rejection."""
    facts, message = _describe(Quarantine(settings.load()).find(message_id))
    if raw:
        if sys.stdout.isatty():
            raise MailfilterError("raw mail could drive your terminal; redirect it to a file or a program")
        click.echo(bytes(message.raw), nl=False)
    elif as_json:
        click.echo(json.dumps(facts | {"text": message.text}))
    else:
        fields = [f"{name + ':':9}{value}" for name, value in _as_text(facts).items()]
        click.echo("\n".join(map(printable, [*fields, "", *message.text.splitlines()])))


@command.command("release")
@with_settings
@click.argument("message_ids", metavar="ID...", nargs=-1, required=True)
def release_messages(settings: Settings, message_ids: tuple[str, ...]) -> None:
    """Send messages to the next hop, and learn them as ham."""
    config = settings.load()
    found = [Quarantine(config).find(message_id) for message_id in message_ids]
    if unfinished := [held.id for held in dict.fromkeys(found) if not _release(config, held)]:
        raise MailfilterError(f"still held for the recipients that were refused: {' '.join(unfinished)}")


def _release(config: Config, held: Held) -> bool:
    submit(config, held.read()[1], "ham", "quarantine")  # first, since only this step is safe to repeat
    answers = asyncio.run(release(config, held))
    for recipient, reply in answers.items():
        click.echo(printable(f"{held.id}  {readable(recipient)}  {'released' if reply.ok else reply}"))
    return all(reply.ok for reply in answers.values())


def _describe(held: Held) -> tuple[dict[str, Any], Message]:
    (sender, recipients, _), content = held.read()
    message = Message(content)
    facts = {
        "id": held.id,
        "time": datetime.fromtimestamp(held.time).astimezone().isoformat(timespec="seconds"),
        "action": "reject" if held.rejected else "quarantine",
        "sender": readable(sender),
        "recipients": [readable(recipient) for recipient in recipients],
        "from": message.sender,
        "subject": message.subject,
        "verdict": message.header("x-mailfilter"),
    }
    return facts, message


def _as_text(facts: dict[str, Any]) -> dict[str, str]:
    text = {name: value for name, value in facts.items() if name != "recipients"}
    return text | {"to": ", ".join(facts["recipients"])}
