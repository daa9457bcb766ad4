"""`mailfilter classify`."""

import json
import sys
from pathlib import Path

import click
import msgspec

from mailfilter.cli.options import Settings, json_option, with_settings
from mailfilter.cli.scanning import figure, judge_files, open_pipeline, recipient_option, summary
from mailfilter.cli.surviving import survive
from mailfilter.cli.terminal import printable, progress_bars
from mailfilter.config import Config


@click.command("classify")
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")
@recipient_option
@json_option
@with_settings
def command(settings: Settings, paths: tuple[Path, ...], recipients: tuple[str, ...], as_json: bool) -> None:
    """Print the verdict and score that the daemon would give each message.

    A PATH is a message, an mbox, a Maildir, a folder of those, or - for standard input.
    """
    config = settings.load()
    survive(config, lambda: _classify(config, paths, recipients, as_json))


def _classify(config: Config, paths: tuple[Path, ...], recipients: tuple[str, ...], as_json: bool) -> None:
    pipeline = open_pipeline(config)
    show_progress = not sys.stdout.isatty()
    with progress_bars() as progress:
        for done, (mail, decision) in enumerate(judge_files(pipeline, paths, recipients), 1):
            if not as_json:
                line = f"{decision.verdict:9} {figure(decision.score):6} {printable(mail.path)}"
            else:
                # msgspec is many times quicker, but refuses a file name that is not UTF-8.
                row = summary(mail.path, decision)
                line = msgspec.json.encode(row).decode() if mail.path.isascii() else json.dumps(row)
            sys.stdout.write(line + "\n")
            if show_progress:
                progress("Classifying", done, None)
