"""Labelled mail, read for an evaluation."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path

from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import Progress, silent
from mailfilter.evaluation.incumbent import Mark, read_marks
from mailfilter.mail.message import Message
from mailfilter.mailboxes import Mail, read_path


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
    ham: Sequence[Path], spam: Sequence[Path], skip: Callable[[str], None], progress: Progress = silent
) -> list[CorpusMail]:
    """Ham and then spam, each in order of name. Plain text files count as documents."""
    return _read_class(ham, "ham", skip, progress) + _read_class(spam, "spam", skip, progress)


def _read_class(
    paths: Sequence[Path], label: str, skip: Callable[[str], None], progress: Progress
) -> list[CorpusMail]:
    found = []
    date = 0
    for item in (item for path in paths for item in _mail_in(path, skip)):
        message = Message(item.raw)
        date = _arrival(message) or date  # undated mail stays next to the message before it
        found.append((item.path, message.scanned, message.identity, date, read_marks(message)))
        progress(f"Reading {label}", len(found), None)
    if paths and not found:
        raise MailfilterError(f"no {label} was found in {', '.join(map(str, paths))}")
    progress(f"Reading {label}", len(found), len(found))
    return [
        CorpusMail(path, raw, label == "spam", identity, (date, place / len(found)), marks)
        for place, (path, raw, identity, date, marks) in enumerate(found)
    ]


def _mail_in(path: Path, skip: Callable[[str], None]) -> Iterator[Mail]:
    """Of a Maildir, only its own mail: an inbox holds the Junk and Trash folders too."""
    places = [path]
    if (path / "cur").is_dir():
        places = [place for place in (path / "cur", path / "new") if place.is_dir()]
        if inner := sorted(each.name for each in path.iterdir() if os.path.isdir(each / "cur")):
            skip(f"{path}: its subfolders are read only where they are named: {', '.join(inner)}")
    for item in (item for place in places for item in read_path(place, documents=True)):
        if isinstance(item, Mail):
            yield item
        else:
            skip(str(item))


def _arrival(message: Message) -> int | None:
    """The top `Received` is written by the receiver, so it is believed before the sender's `Date`."""
    for written in message.header("received").rpartition(";")[2], message.header("date"):
        with contextlib.suppress(ValueError, OverflowError, IndexError):
            if fields := parsedate_tz(written[:100]):
                return mktime_tz(fields)
    return None


def oldest_first(examples: Sequence[CorpusMail]) -> list[CorpusMail]:
    return sorted(examples, key=lambda example: example.arrival)
