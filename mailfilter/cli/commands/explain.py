"""`mailfilter explain`."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from mailfilter.admin.explaining import sentences
from mailfilter.cli.options import json_option
from mailfilter.cli.scanning import (
    figure,
    mail_in,
    open_pipeline,
    recipient_option,
    summary,
    warn_of_failures,
)
from mailfilter.cli.storing import with_store
from mailfilter.cli.terminal import printable
from mailfilter.config import Config
from mailfilter.mail.message import Message
from mailfilter.pipeline.recording import record_of
from mailfilter.processes.attempts import attempt
from mailfilter.scoring.explaining import explain

Report = tuple[dict[str, Any], list[str]]
"""For a program, and in lines for a person."""


@click.command("explain")
@click.argument("what", metavar="PATH|ID")
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, help="Features per member.")
@recipient_option
@json_option
@with_store
def command(config: Config, what: str, top: int, recipients: tuple[str, ...], as_json: bool) -> None:
    """Say why a message gets its verdict.

    A PATH is judged now, and the features behind each vote are shown. An ID or a queue id is looked up in
    the history, which tells what was decided at the time.
    """
    is_path = what == "-" or "/" in what or os.path.lexists(what)
    for report, lines in (
        _of_files(config, Path(what), recipients, top) if is_path else _of_history(config, what)
    ):
        click.echo(json.dumps(report) if as_json else "\n".join(map(printable, [*lines, ""])))


def _of_history(config: Config, any_id: str) -> Iterator[Report]:
    from mailfilter.admin import history
    from mailfilter.store.database import Database

    history.catch_up(config, database := Database(config))
    for record in history.find(config, database, any_id):
        yield history.as_json(record) | {"sentences": (lines := sentences(record))}, lines


def _of_files(config: Config, path: Path, recipients: tuple[str, ...], top: int) -> Iterator[Report]:
    pipeline = open_pipeline(config)
    model = pipeline.snapshots.model
    warned: set[str] = set()
    for mail in mail_in([path]):
        decision = pipeline.judge_stored(mail.raw, *recipients)
        warn_of_failures(mail.path, decision.result.failures, warned)
        result, ruling, said = decision.result, decision.ruling, sentences(record_of(decision))
        members = explain(model, Message(mail.raw), attempt) if model and result.votes else {}
        lines = [f"{mail.path}: {decision.heading.subject}", *said]
        for name, member in members.items():
            vote = result.votes[name]
            lines += ["", f"{name} abstains" if vote is None else f"{name} votes {figure(vote)}"]
            lines += [f"  {reason}" for reason in member.reasons]
            for feature, effect in member.features[:top]:
                lines.append(f"  {effect:+7.3f} {'spam' if effect > 0 else 'ham ':4}  {feature}")
        report = summary(mail.path, decision) | {
            "subject": decision.heading.subject,
            "model": result.model,
            "threshold": ruling.threshold if model else config.policy.spam,
            "correction": ruling.verdict if ruling.reason == "correction" else None,
            "facts": list(decision.facts),
            "adjustments": [msgspec.structs.asdict(each) for each in ruling.adjustments],
            "sentences": said,
            "failures": result.failures,
            "members": {
                name: {"features": dict(member.features[:top]), "reasons": member.reasons}
                for name, member in members.items()
            },
        }
        yield report, lines
