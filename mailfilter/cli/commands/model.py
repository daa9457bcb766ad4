"""`mailfilter model`."""

import csv
import json
import re
from collections.abc import Mapping
from pathlib import Path

import click

from mailfilter.api.errors import MailfilterError
from mailfilter.cli.options import Settings, json_option, with_settings
from mailfilter.cli.terminal import printable, progress_bars
from mailfilter.evaluation.contents import Contents, contents
from mailfilter.registry import Registry, label
from mailfilter.scoring import storage
from mailfilter.scoring.published import model_file
from mailfilter.store.database import Database
from mailfilter.store.examples import oldest_first, with_bodies

FORMULA = re.compile(r"(?:\A|(?<=;))(?=[ \"]*[=+@-])")
"""Where a spreadsheet would start a formula, whether it splits cells at commas or at semicolons."""


@click.command("model")
@click.option("--top", type=click.IntRange(0), default=10, show_default=True, help="Features per member.")
@click.option("--export", type=Path, metavar="FILE.csv", help="Write every feature and weight; - for stdout.")
@json_option
@with_settings
def command(settings: Settings, top: int, export: Path | None, as_json: bool) -> None:
    """Print the live model's rules and strongest features, or export them all."""
    config = settings.load()
    if not model_file(config.state).exists():
        raise MailfilterError(
            f"there is no model in {config.state} yet; `mailfilter status` says what it needs"
        )
    model = storage.load(model_file(config.state), Registry.load(config.plugins))
    with Database(config).read() as db, progress_bars() as progress:
        members = contents(model, (raw for _, raw in with_bodies(db, oldest_first(db))), progress)
    if export:
        _export(members, export)
    elif as_json:
        shown = {name: {"rules": own.rules, "features": own.features[:top]} for name, own in members.items()}
        click.echo(json.dumps({"model": model.version, "members": shown}))
    else:
        click.echo(
            f"Model {model.version}, from {model.examples['ham']:,} ham and {model.examples['spam']:,} spam"
        )
        for name, member in model.config.all_members().items():
            own = members[name]
            click.secho(f"\n{name}: {label(member.classifier)}, {len(own.features):,} features", bold=True)
            strongest = [f"{weight:+8.3f}  {feature}" for feature, weight in own.features[:top] if weight]
            for line in own.rules + strongest:
                click.echo(f"  {printable(line)}")


def _export(members: Mapping[str, Contents], path: Path) -> None:
    with click.open_file(str(path), "w", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["member", "feature", "weight"])
        for name, own in members.items():
            table.writerows((_cell(name), _cell(feature), weight) for feature, weight in own.features)


def _cell(text: str) -> str:
    return FORMULA.sub("'", printable(text))
