"""`mailfilter explain`."""

import json
from pathlib import Path
from typing import Any

import click

from mailfilter.cli.options import Settings, json_option, with_settings
from mailfilter.cli.scanning import figure, judge_files, open_pipeline, recipient_option, summary
from mailfilter.cli.terminal import printable
from mailfilter.mail.message import Message
from mailfilter.scoring.calls import Deadline
from mailfilter.scoring.explaining import explain


@click.command("explain")
@click.argument("path", type=Path)
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, help="Features per member.")
@recipient_option
@json_option
@with_settings
def command(settings: Settings, path: Path, top: int, recipients: tuple[str, ...], as_json: bool) -> None:
    """Show each member's vote on a message, and the features behind it."""
    config = settings.load()
    pipeline = open_pipeline(config)
    model = pipeline.snapshots.model
    for mail, decision in judge_files(pipeline, [path], recipients):
        result = decision.result
        explanations = (
            explain(model, Message(mail.raw), Deadline(config.plugins.timeout))
            if model and result.votes
            else {}
        )
        report = summary(mail.path, decision) | {
            "subject": decision.heading.subject,
            "model": result.model,
            "threshold": decision.ruling.threshold if model else config.policy.spam,
            "correction": decision.verdict if decision.reason == "correction" else None,
            "failures": result.failures,
            "members": {
                member: {"features": dict(each.features[:top]), "reasons": each.reasons}
                for member, each in explanations.items()
            },
        }
        click.echo(json.dumps(report) if as_json else "\n".join(map(printable, _lines(report))))


def _lines(report: dict[str, Any]) -> list[str]:
    lines = [
        f"{report['path']}: {report['subject']}",
        f"{report['verdict']}, score {figure(report['score'])} (spam from {figure(report['threshold'])})",
    ]
    if report["correction"]:
        lines.append(f"A near-copy was labelled {report['correction']}, which overrules the vote.")
    lines += [f"{part} failed: {cause}" for part, cause in report["failures"].items()]
    for name, member in report["members"].items():
        vote = report["votes"][name]
        lines += ["", f"{name} abstains" if vote is None else f"{name} votes {figure(vote)}"]
        lines += [f"  {reason}" for reason in member["reasons"]]
        for feature, effect in member["features"].items():
            lines.append(f"  {effect:+7.3f} {'spam' if effect > 0 else 'ham ':4}  {feature}")
    return [*lines, ""]
