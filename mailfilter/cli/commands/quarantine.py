"""`mailfilter quarantine`: held mail, and copies of rejected mail."""

import json
import sys
from typing import Any

import click

from mailfilter.admin import quarantine
from mailfilter.api.errors import MailfilterError
from mailfilter.cli.options import json_option
from mailfilter.cli.searching import with_query
from mailfilter.cli.storing import with_store
from mailfilter.cli.surviving import surviving
from mailfilter.cli.terminal import printable, warn
from mailfilter.config import Config
from mailfilter.delivery.quarantine import Quarantine
from mailfilter.mail.recipients import readable
from mailfilter.policy.decision import Fate
from mailfilter.store.record import Query, Record, local_time
from mailfilter.web import require_extra


@click.group()
def command() -> None:
    """List, show and release held and rejected mail, and tell users of theirs."""


@command.command("list")
@json_option
@with_query
@surviving
def list_messages(config: Config, query: Query, limit: int | None, as_json: bool) -> None:
    """List held and rejected mail, oldest first."""
    for facts in map(_as_json, quarantine.list_held(config, query, warn, limit)):
        line = "{id}  {time}  {action:10}  {from} -> {to}  {subject}".format_map(_as_text(facts))
        click.echo(json.dumps(facts) if as_json else printable(line))


@command.command()
@surviving
@click.argument("message_id", metavar="ID")
@click.option("--raw", is_flag=True, help="Write the message's bytes, for a file or another program.")
@json_option
def show(config: Config, message_id: str, raw: bool, as_json: bool) -> None:
    """Show one message, found by the id in the list, the log or the rejection."""
    record, message = quarantine.describe(Quarantine(config).find(message_id))
    facts = _as_json(record)
    if raw:
        if sys.stdout.isatty():
            raise MailfilterError("raw mail could drive your terminal; redirect it to a file or a program")
        click.echo(bytes(message.raw), nl=False)
    elif as_json:
        click.echo(json.dumps(facts | {"text": message.text}))
    else:
        fields = [f"{name + ':':10}{value}" for name, value in _as_text(facts).items()]
        click.echo("\n".join(map(printable, [*fields, "", *message.text.splitlines()])))


@command.command("release")
@click.argument("message_ids", metavar="ID...", nargs=-1, required=True)
@with_store
def release_messages(config: Config, message_ids: tuple[str, ...]) -> None:
    """Send messages to the daemon's next hop, and learn them as ham."""
    found = dict.fromkeys([Quarantine(config).find(message_id).id for message_id in message_ids])
    if unfinished := [message_id for message_id in found if not _release(config, message_id)]:
        raise MailfilterError(f"still held for the recipients that were refused: {' '.join(unfinished)}")


@command.command()
@click.option("--dry-run", is_flag=True, help="Only say who would get one.")
@surviving
def digest(config: Config, dry_run: bool) -> None:
    """Mail each user what is newly held for them, with a link to their own page."""
    require_extra("a digest")
    from mailfilter.admin.digest import send_digests

    fates = set()
    for user, count, reply in send_digests(config, warn, dry_run=dry_run):
        said = "would be sent" if reply is None else "sent" if reply.ok else reply
        click.echo(printable(f"{user}  {count} new  {said}"))
        fates.add(reply.fate if reply else Fate.PASSED)
    # Spam often goes to an address that does not exist, so a refusal among successes is no failure.
    if Fate.DEFERRED in fates or fates == {Fate.REFUSED}:
        raise MailfilterError("the digests that the next hop did not take will be tried again the next time")


def _release(config: Config, message_id: str) -> bool:
    answers = quarantine.release(config, message_id)
    for recipient, reply in answers.items():
        click.echo(printable(f"{message_id}  {readable(recipient)}  {'released' if reply.ok else reply}"))
    return all(reply.ok for reply in answers.values())


def _as_json(record: Record) -> dict[str, Any]:
    return {
        "id": record.id,
        "time": local_time(record.time).isoformat(),
        "action": record.action,
        "queue_id": record.queue_id,
        "client": record.client,
        "sender": record.sender,
        "recipients": record.recipients,
        "from": record.author,
        "subject": record.subject,
        "verdict": record.detail,
    }


def _as_text(facts: dict[str, Any]) -> dict[str, str]:
    text = {name: value or "" for name, value in facts.items() if name != "recipients"}
    return text | {"to": ", ".join(facts["recipients"])}
