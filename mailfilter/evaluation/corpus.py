"""Labelled mail, read for an evaluation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import Progress, silent
from mailfilter.labels.lessons import unteachable
from mailfilter.labels.paths import LabelledPaths, SkipSummary
from mailfilter.mail.arrival import arrived_at
from mailfilter.mail.marks import Mark, read_marks
from mailfilter.mail.message import Message
from mailfilter.mail.report_safe import unwrapped
from mailfilter.mailboxes import Reason, Skipped
from mailfilter.store.lesson import Label


@dataclass(frozen=True, eq=False)
class CorpusMail:
    path: str
    raw: bytes
    """What the store would keep of it."""
    spam: bool
    identity: str
    arrival: tuple[int, float]
    """Sorts oldest first: its date, and then how far through its class it was read."""
    marks: dict[str, Mark]
    """The verdicts that other filters left on it."""


def read_examples(
    ham: Sequence[Path],
    spam: Sequence[Path],
    skip: Callable[[str], None],
    progress: Progress = silent,
    others: Sequence[tuple[Label, Path]] = (),
) -> list[CorpusMail]:
    """Ham and then spam, each in order of name, read as `learn` would read it.

    `others` are the command's further PATHs, whose mail is left to them.
    """
    classes: dict[Label, Sequence[Path]] = {"ham": ham, "spam": spam}
    paths = LabelledPaths([*((label, path) for label in classes for path in classes[label]), *others])
    skipped = SkipSummary()
    examples: list[CorpusMail] = []
    try:
        for label, given in classes.items():
            found = [each for path in given for each in _read_path(paths, label, path, skipped, progress)]
            if given and not found:
                raise MailfilterError(f"no {label} was found in {', '.join(map(str, given))}")
            examples += _in_sequence(found)
    finally:
        skipped.report(skip)
    return examples


def _read_path(
    paths: LabelledPaths, label: Label, path: Path, skipped: SkipSummary, progress: Progress
) -> list[CorpusMail]:
    """Plain text files count as documents, unless they are strays among more mail."""
    found: list[tuple[CorpusMail, bool]] = []
    for item in (item for _, mail in paths.read(label, path, documents=True) for item in mail):
        if isinstance(item, Skipped):
            skipped.add(item)
        elif reason := unteachable(delivered := Message(item.raw)):
            skipped.add(Skipped(item.path, reason))
        else:
            message, arrival = unwrapped(delivered), (arrived_at(delivered) or 0, 0.0)
            known = item.path, message.scanned, label == "spam", message.identity
            found.append((CorpusMail(*known, arrival, read_marks(delivered)), item.document))
            progress(f"Reading {label}", len(found), None)
    progress(f"Reading {label}", len(found), len(found))
    strays = 2 * sum(document for _, document in found) < len(found)
    for example, document in found:
        if document and strays:
            skipped.add(Skipped(example.path, Reason.NOT_MAIL))
    return [example for example, document in found if not (document and strays)]


def _in_sequence(examples: Sequence[CorpusMail]) -> Iterator[CorpusMail]:
    """Undated mail stays next to the message before it."""
    date = 0
    for place, example in enumerate(examples):
        date = example.arrival[0] or date
        yield replace(example, arrival=(date, place / len(examples)))


def oldest_first(examples: Sequence[CorpusMail]) -> list[CorpusMail]:
    return sorted(examples, key=lambda example: example.arrival)
