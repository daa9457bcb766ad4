"""The state of learning and of the daemon, in lines for people."""

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click
import msgspec

from mailfilter.admin.wording import span
from mailfilter.cli.terminal import printable
from mailfilter.mailboxes import Reason

if TYPE_CHECKING:
    from mailfilter.training.overview import Overview

Line = tuple[str, str]


def show(lines: Iterable[Line]) -> None:
    for heading, text in lines:
        click.echo(f"{heading:12} {printable(text)}")


def as_builtins(view: "Overview") -> dict[str, Any]:
    return dict(msgspec.to_builtins(view))


def model_lines(view: "Overview") -> Iterator[Line]:
    if view.facts is None:
        yield "Model", view.model or "none yet, so mail passes as unscanned"
        return
    facts, figures = view.facts, view.facts.validation
    junked, missed = figures["false_positive_rate"], figures["false_negative_rate"]
    age = span(time.time() - facts.trained_at)
    yield (
        "Model",
        f"{view.published}, trained {age} ago on {listed(facts.examples)}",
    )
    yield (
        "Validation",
        f"{figures['accuracy']:.2%} right; from score {facts.threshold:.3f} it junks "
        f"{junked:.2%} of ham and misses {missed:.2%} of spam",
    )
    if facts.untaught:
        yield "Teach it", f"good mail of these kinds, from many senders: {'; '.join(facts.untaught)}"
        yield "", "until then, such mail is `unsure` at worst if it looks sound, even when it is spam"
    if contradicted := view.set_aside.get("contradicted"):
        yield "Guard", f"{contradicted:,} labels look wrong and are left out (`train --force` learns them)"
    if view.refusal:
        yield "This node", f"{view.refusal}; it scans with {view.model or 'no model'}"


def learning_lines(view: "Overview") -> Iterator[Line]:
    yield "Examples", f"{view.examples['ham']:,} ham, {view.examples['spam']:,} spam in {view.store}"
    if view.shortfall:
        yield "", view.shortfall
    elif view.untrained:
        yield "", f"{view.untrained:,} not yet trained on"
    if view.over_share:
        yield "", f"{view.over_share:,} more are left out, being beyond `learning.user_share`"
    if view.queued:
        yield "", f"{view.queued:,} submitted labels wait to be recorded"
    if view.set_aside:
        yield "Set aside", f"{listed(view.set_aside)}; see `mailfilter examples list --set-aside`"
    for limit, number in view.dropped.items():
        if number:
            yield "Dropped", f"{number:,} examples so far, for `store.{limit}`"
    if view.rolled_back:
        yield "Training", "stopped by a rollback, until `mailfilter rollback --release`"
    elif (last := view.last_training) and last.outcome == "held":
        yield "Training", f"a new model is held: {last.detail} (`mailfilter train --force` publishes it)"
    elif last and last.outcome == "failed":
        yield "Training", f"failed: {last.detail}"
    if any(view.corrections.values()):
        yield "Corrections", listed(view.corrections)
    for reason, skipped in view.skipped.items():
        yield "Skipped", f"{skipped.files:,} {reason}: {Reason(reason).advice}"
        yield "", f"such as {skipped.example}"


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items() if number) or "none"
