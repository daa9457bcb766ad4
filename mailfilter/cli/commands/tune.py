"""`mailfilter tune`."""

import json
import shlex
import tomllib
from pathlib import Path
from typing import Any

import click
from msgspec import structs

from mailfilter.cli.corpus import Corpus, require_writable, show, with_corpus
from mailfilter.cli.experiment import experiment, watched_cores
from mailfilter.cli.options import Settings, json_option
from mailfilter.cli.terminal import progress_bars
from mailfilter.evaluation.search.lab import Lab
from mailfilter.evaluation.search.tuning import SearchPlan, tune
from mailfilter.evaluation.search.writing import write_config
from mailfilter.evaluation.splits import thinned
from mailfilter.registry import Registry
from mailfilter.training.sampling import SAMPLE

SEARCHES = ("ensemble", "stop-words", "extractors", "grid", "anneal")


def _axes(context: click.Context, parameter: click.Parameter, axes: tuple[str, ...]) -> dict[str, list[Any]]:
    grid = {}
    for axis in axes:
        key, _, values = axis.partition("=")
        if not key or not values:
            raise click.BadParameter(f"expected KEY=A,B,... but got {axis!r}")
        grid[key.strip()] = [_value(text.strip()) for text in values.split(",")]
    return grid


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


@click.command("tune", context_settings={"show_default": True})
@with_corpus
@click.option(
    "--search",
    "searches",
    type=click.Choice([*SEARCHES, "all"]),
    multiple=True,
    help="May be repeated. The default is `ensemble`, or `grid` with --grid.",
)
@click.option("--member", metavar="NAME", help="For extractors, grid and anneal; by default the first SVM.")
@click.option("--grid", multiple=True, callback=_axes, metavar="KEY=A,B,...", help="An axis of the grid.")
@click.option("--steps", type=click.IntRange(1), default=30, help="Annealing steps per chain.")
@click.option(
    "--keep", type=click.FloatRange(0, 1, min_open=True), default=0.25, help="Candidates' share of features."
)
@click.option("--always-take", is_flag=True, help="Take each search's pick even if it is not clearly better.")
@click.option("--output", type=Path, default="tuned.toml", metavar="FILE", help="The config to write.")
@json_option
@experiment
def command(
    settings: Settings,
    corpus: Corpus,
    jobs: int,
    searches: tuple[str, ...],
    output: Path,
    as_json: bool,
    **plan: Any,
) -> None:
    """Search for a better ensemble, and write a config with the best one found."""
    asked = {*searches, *(["grid"] if plan["grid"] else [])} or {"ensemble"}
    if asked & {"ensemble", "all"} and (plan["member"] or plan["grid"]):
        raise click.UsageError(
            "The ensemble search replaces the members; use --member and --grid on its output."
        )
    config = settings.load()
    require_writable(output)
    if settings.path and output.exists() and output.samefile(settings.path):
        raise click.UsageError("--output would overwrite the config that is being read.")
    registry = Registry.load(config.plugins)
    registry.check(config.ensemble)
    with progress_bars() as progress:
        protocol, splits = corpus.divide(progress)
        if max(len(splits[0].learn), sum(len(split.judge) for split in splits)) > SAMPLE:
            protocol += f", on samples of {SAMPLE:,} messages"
            splits = [thinned(split, SAMPLE, SAMPLE // len(splits) + 2) for split in splits]
        lab = Lab(splits, registry, watched_cores(config, jobs, progress))
        finding = tune(
            lab, config.ensemble, SearchPlan([each for each in SEARCHES if asked & {each, "all"}], **plan)
        )
    write_config(structs.replace(config, ensemble=finding.proposal), output)
    if as_json:
        click.echo(json.dumps({"protocol": protocol, **finding.facts, "config": str(output)}))
    else:
        click.echo(protocol)
        show(finding.tables)
        click.echo(f"\nWrote {output}. To use it: mailfilter serve --config {shlex.quote(str(output))}")
