"""`mailfilter classify`."""

import json
import sys
from pathlib import Path

import click
import msgspec

from mailfilter.cli.options import Settings, json_option, with_settings
from mailfilter.cli.scanning import Scanner, figure
from mailfilter.cli.terminal import printable, progress_bars


@click.command("classify")
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")
@json_option
@with_settings
def command(settings: Settings, paths: tuple[Path, ...], as_json: bool) -> None:
    """Print the verdict and score of each message.

    A PATH is a message, an mbox, a Maildir, a folder of those, or - for standard input.
    """
    scanner = Scanner(settings.load())
    show_progress = not sys.stdout.isatty()
    with progress_bars() as progress:
        for done, (path, _, result) in enumerate(scanner.scan(paths), 1):
            summary = scanner.summary(path, result)
            if not as_json:
                line = f"{summary['verdict']:9} {figure(result.score):6} {printable(path)}"
            else:
                # msgspec is many times quicker, but refuses a file name that is not UTF-8.
                line = msgspec.json.encode(summary).decode() if path.isascii() else json.dumps(summary)
            sys.stdout.write(line + "\n")
            if show_progress:
                progress("Classifying", done, None)
