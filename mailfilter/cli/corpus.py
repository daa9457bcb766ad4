"""What `evaluate` and `tune` share: naming labelled mail, dividing it, and printing tables."""

import functools
import os
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import Progress
from mailfilter.cli.terminal import printable, warn
from mailfilter.evaluation import splits
from mailfilter.evaluation.corpus import CorpusMail, read_examples
from mailfilter.evaluation.parallel import available
from mailfilter.evaluation.tables import TextTable
from mailfilter.labels.paths import path_argument
from mailfilter.store.lesson import Label
from mailfilter.training.giveaways import giveaways, spread

FOLDS = 5


@dataclass(frozen=True)
class Corpus:
    ham: tuple[Path, ...]
    spam: tuple[Path, ...]
    test_ham: tuple[Path, ...]
    test_spam: tuple[Path, ...]
    folds: int | None
    later: float | None

    def ways(self) -> int:
        """How many ways to divide the mail were asked for."""
        return sum(map(bool, (self.folds, self.later, self.test_ham or self.test_spam)))

    def read(self, progress: Progress) -> list[CorpusMail]:
        tests: list[tuple[Label, Path]] = [("ham", path) for path in self.test_ham]
        tests += [("spam", path) for path in self.test_spam]
        examples = read_examples(self.ham, self.spam, warn, progress, tests)
        ham, spam = (spread([each.raw for each in examples if each.spam is kind]) for kind in (False, True))
        for warning in giveaways(ham, spam):
            warn(warning)
        return examples

    def divide(self, progress: Progress) -> tuple[str, list[splits.Split]]:
        """The protocol in words, and its splits."""
        if self.ways() > 1:
            raise click.UsageError("Give only one of --folds, --later and test folders.")
        examples = self.read(progress)
        if self.test_ham or self.test_spam:
            tests = read_examples(self.test_ham, self.test_spam, warn, progress)
            return "Separate test mail", [splits.separate(examples, tests)]
        if self.later:
            return f"Mail after the first {100 * self.later:g} %", [splits.later(examples, self.later)]
        return f"{self.folds or FOLDS}-fold cross-validation", splits.folds(examples, self.folds or FOLDS)


def with_corpus(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options that name and divide mail, passed on as `corpus`, and `--jobs`."""
    paths: dict[str, Any] = {"type": path_argument, "multiple": True, "metavar": "PATH"}

    @click.option("--ham", required=True, help="Good mail.", **paths)
    @click.option("--spam", required=True, help="Spam.", **paths)
    @click.option(
        "--folds", type=click.IntRange(2), metavar="N", help=f"Cross-validate; {FOLDS} is the default."
    )
    @click.option(
        "--later",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        is_flag=False,
        flag_value=0.6,
        metavar="[SHARE]",
        help="Learn each class's earliest SHARE (0.6) and judge the rest.",
    )
    @click.option("--test-ham", help="Learn --ham and --spam, and judge this good mail.", **paths)
    @click.option("--test-spam", help="The same, for spam.", **paths)
    @click.option(
        "--jobs", type=click.IntRange(1), default=available, help="Processes; by default one a core."
    )
    @functools.wraps(function)
    def wrapper(*settings: Any, **arguments: Any) -> None:
        corpus = Corpus(*(arguments.pop(field.name) for field in fields(Corpus)))
        function(*settings, corpus=corpus, **arguments)

    return wrapper


def require_writable(path: Path) -> None:
    """Fail before the long work, not after it."""
    if path.is_dir() or not os.access(path if path.exists() else path.absolute().parent, os.W_OK):
        raise MailfilterError(f"cannot write {path}")


def show(tables: Iterable[TextTable]) -> None:
    for table in tables:
        click.secho(f"\n{table.title}", bold=True)
        rows = [list(map(printable, row)) for row in (table.header, *table.rows)] if table.rows else []
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = (
                cell.ljust(width) if place < table.text_columns else cell.rjust(width)
                for place, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            click.echo("  ".join(cells).rstrip())
        if table.note:
            click.secho(textwrap.fill(table.note, 100), dim=True)
