"""`mailfilter classify`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from mailfilter.cli.jobs import in_jobs
from mailfilter.cli.options import json_option
from mailfilter.cli.scanning import (
    figure,
    mail_in,
    open_pipeline,
    recipient_option,
    summary,
    warn_of_failures,
    without_skipped,
)
from mailfilter.cli.surviving import reads_a_stream, surviving
from mailfilter.cli.terminal import printable, progress_bars
from mailfilter.config import Config
from mailfilter.mailboxes import Mail
from mailfilter.policy.decision import Decision

Answer = tuple[str, str, dict[str, str]]
"""A message's path, its line of output, and the cause for each part that failed on it."""


@click.command("classify")
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")
@recipient_option
@click.option(
    "--jobs",
    type=click.IntRange(1),
    help="Processes for many files; by default one a core, or just one if the model uses a plugin.",
)
@json_option
@surviving
def command(
    config: Config, paths: tuple[Path, ...], recipients: tuple[str, ...], jobs: int | None, as_json: bool
) -> None:
    """Print the verdict and score that the daemon would give each message.

    A PATH is a message, an mbox, a Maildir, a folder of those, or - for standard input.
    """
    pipeline = open_pipeline(config)
    line_of = _as_json if as_json else _as_text
    if not jobs and pipeline.snapshots.runs_plugins:
        jobs = 1

    def judge(mails: list[Mail]) -> list[Answer]:
        decisions = pipeline.judge_together([mail.raw for mail in mails], *recipients)
        return [
            (mail.path, line_of(mail.path, decision), decision.result.failures)
            for mail, decision in zip(mails, decisions, strict=True)
        ]

    if reads_a_stream(click.get_current_context()):  # Jobs read ahead, which would keep its answers waiting.
        answers: Iterator[Answer] = (judge([mail])[0] for mail in mail_in(paths))
    else:
        answers = without_skipped(in_jobs(judge, paths, jobs, pipeline.snapshots))
    show_progress, warned = not sys.stdout.isatty(), set[str]()
    with progress_bars() as progress:
        for done, (path, line, failures) in enumerate(answers, 1):
            warn_of_failures(path, failures, warned)
            sys.stdout.write(line + "\n")
            if show_progress:
                progress("Classifying", done, None)


def _as_text(path: str, decision: Decision) -> str:
    return f"{decision.verdict:9} {figure(decision.score):6} {printable(path)}"


def _as_json(path: str, decision: Decision) -> str:
    """msgspec is many times quicker, but refuses a file name that is not UTF-8."""
    row = summary(path, decision)
    return msgspec.json.encode(row).decode() if path.isascii() else json.dumps(row)
