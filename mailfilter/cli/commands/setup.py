"""`mailfilter setup`"""

import shlex
import subprocess
import sys
from pathlib import Path

import click

from mailfilter.admin.setup import commands, service
from mailfilter.admin.setup.journal import COPY, KEPT, Journal
from mailfilter.admin.setup.planning import Plan, plan_setup
from mailfilter.admin.setup.root import Root
from mailfilter.admin.setup.shipped import SHIPPED, shipped
from mailfilter.admin.setup.steps import Change, Command
from mailfilter.cli.terminal import printable


@click.command("setup", epilog=f"\b\nThe files for setting up by hand are in {SHIPPED}/config and systemd.")
@click.option(
    "--root",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default="/",
    metavar="DIR",
    help="Work on the server whose files are under DIR, and run no commands.",
)
@click.option("--apply", is_flag=True, help="Make the changes that are shown.")
@click.option("--undo", is_flag=True, help="Take mailfilter out again. What it has learned stays.")
def command(folder: Path, apply: bool, undo: bool) -> None:
    """Put mailfilter into Postfix and Dovecot as a milter. Without --apply, only show the changes."""
    root = Root(folder)
    journal = Journal(root)
    plan = Plan(steps=journal.undoing()) if undo else plan_setup(root, journal)
    for step in plan.steps:
        click.secho(f"== {step.program}", bold=True)
        for change in step.changes:
            _show(root, journal, change)
        for each in (*step.before, *step.after):
            click.echo(f"$ {shlex.join(each)}")
        click.echo()
    for note in plan.notes:
        click.echo(click.wrap_text(printable(note), 100, "* ", "  "))
    if not plan.steps:
        click.echo(
            "There is nothing to undo." if undo else "mailfilter is set up; there is nothing to change."
        )
    elif not apply:
        click.echo("Nothing was changed. To make these changes, add --apply.")
    else:
        _carry_out(root, journal, plan, undo)
    _offer(plan.lessons, ask=apply and bool(plan.steps) and sys.stdin.isatty())


def _show(root: Root, journal: Journal, change: Change) -> None:
    path = root.locate(change.name)
    if change.new is None:
        click.echo(
            f"remove {path}"
            + (f", keeping your edits as *{KEPT}" if journal.is_customised(change.name) else "")
        )
        return
    sample = service.SAMPLES.get(change.name) if change.old is None else None
    verb = "create" if change.old is None else "change"
    click.echo(f"{verb} {path}" + (f" from {sample}" if sample else ""))
    for line in change.diff(sample and shipped(sample)):
        click.secho(f"    {printable(line.expandtabs())}", fg="green" if line.startswith("+") else "red")


def _carry_out(root: Root, journal: Journal, plan: Plan, undo: bool) -> None:
    left: list[Command] = []
    run = commands.run if commands.can_run(root) else left.append
    for step in plan.steps:
        if undo:
            journal.undo(step, run)
        else:
            journal.apply(step, plan.milter, run)
    click.echo("Undone." if undo else f"Done. Changed files are kept as *{COPY}; `setup --undo` goes back.")
    if left:
        click.echo(
            "No command was run. Run those shown above on that server now, or their like without systemd."
        )


def _offer(lessons: list[Command], ask: bool) -> None:
    if lessons:
        click.echo("\nTo learn from the mail that is there, and to see how well that would filter:")
    for lesson in lessons:
        click.echo(f"  {printable(shlex.join(lesson))}")
    for lesson in lessons if ask else ():
        if click.confirm(f"Run `{lesson[1]}` now?", default=True):
            subprocess.run(lesson)
