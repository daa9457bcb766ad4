"""`mailfilter evaluate`."""

import dataclasses
import importlib.util
import json
import sys
from pathlib import Path

import click

from mailfilter.api.errors import MailfilterError
from mailfilter.cli.corpus import Corpus, require_writable, show, with_corpus
from mailfilter.cli.experiment import experiment, watched_cores
from mailfilter.cli.options import Settings, json_option
from mailfilter.cli.terminal import progress_bars
from mailfilter.evaluation.splits import later
from mailfilter.evaluation.summary import Scores, learning_curve, summarise
from mailfilter.evaluation.tables import answer, summary_tables
from mailfilter.evaluation.trial import Bench
from mailfilter.registry import Registry


@click.command("evaluate")
@with_corpus
@click.option("--replay", is_flag=True, help="Judge each message in order of arrival, then learn it.")
@click.option("--report", type=Path, metavar="FILE.html", help="Also write a page with charts.")
@json_option
@experiment
def command(
    settings: Settings, corpus: Corpus, jobs: int, replay: bool, report: Path | None, as_json: bool
) -> None:
    """Measure the configured ensemble on labelled mail. Nothing is stored."""
    if replay and corpus.ways():
        raise click.UsageError("--replay does not go with --folds, --later or test folders.")
    if report:
        require_writable(report)
        if not importlib.util.find_spec("matplotlib"):
            raise MailfilterError(f"--report needs matplotlib: {sys.executable} -m pip install matplotlib")
    config = settings.load()
    registry = Registry.load(config.plugins)
    registry.check(config.ensemble)
    with progress_bars() as progress:
        bench = Bench(config, registry, watched_cores(config, jobs, progress))
        if replay:
            examples = corpus.read(progress)
            judgements, splits = bench.replay(examples), [later(examples, 0.6)]
            protocol = f"Replay, after {len(examples) - len(judgements):,} messages that came before a model"
        else:
            protocol, splits = corpus.divide(progress)
            judgements = [judgement for fold in bench.judge(splits) for judgement in fold]
        summary = summarise(protocol, judgements)
        if report:
            from mailfilter.evaluation.report import page

            text = page(summary, Scores.of(judgements), learning_curve(bench, splits[0]))
            report.write_text(text, "utf-8", "backslashreplace")
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(summary)))
    else:
        click.echo("\n".join(answer(summary)))
        show(summary_tables(summary))
