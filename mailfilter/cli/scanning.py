"""What `classify` and `explain` share: reading mail and judging it as the daemon would."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.errors import MailfilterError
from mailfilter.cli.terminal import warn
from mailfilter.config import Config
from mailfilter.mailboxes import Mail, Skipped, read_path
from mailfilter.pipeline.stages import Pipeline
from mailfilter.pipeline.stored import StoredParts
from mailfilter.policy.decision import Decision
from mailfilter.registry import Registry

T = TypeVar("T")

recipient_option = click.option(
    "--recipient",
    "recipients",
    multiple=True,
    metavar="ADDRESS",
    help="Judge it for this recipient, with their own policy and labels.",
)


def open_pipeline(config: Config) -> Pipeline:
    snapshots = Snapshots(config, Registry.load(config.plugins))
    snapshots.refresh()
    if snapshots.model is None:
        warn(f"there is no model in {config.state} yet; `mailfilter status` says what it needs")
    return Pipeline(StoredParts(snapshots))


def mail_in(paths: Iterable[Path]) -> Iterator[Mail]:
    return without_skipped(item for path in paths for item in read_path(path, documents=True))


def without_skipped(items: Iterable[T | Skipped]) -> Iterator[T]:
    """Warn of each file that was skipped. Raises MailfilterError if there is nothing else."""
    found = False
    for item in items:
        if isinstance(item, Skipped):
            warn(str(item))
        else:
            found = True
            yield item
    if not found:
        raise MailfilterError("no message was found")


def warn_of_failures(path: str, failures: dict[str, str], warned: set[str]) -> None:
    """Each part is named once, and then added to `warned`."""
    for part, why in failures.items():
        if part not in warned:
            warned.add(part)
            warn(f"{part} failed on {path}: {why}")


def summary(path: str, decision: Decision) -> dict[str, Any]:
    return {
        "path": path,
        "verdict": decision.verdict,
        "score": decision.score,
        "votes": decision.result.votes,
        "action": decision.action,
        "reason": decision.reason,
    }


def figure(probability: float | None) -> str:
    return "-" if probability is None else f"{probability:.4f}"
