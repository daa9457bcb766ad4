"""Judging a large folder on several cores, with the answers in the order of the mail."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias, TypeVar

import msgspec

from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.errors import MailfilterError
from mailfilter.mailboxes import Mail, Skipped, files_in, read_file
from mailfilter.processes import attempts
from mailfilter.processes.watch import PART_GRACE

Answer = TypeVar("Answer")

ALONE = 200
"""This many files are not worth a fork. The first ones also load what the jobs can then share."""
ROUND_ITEMS, ROUND_BYTES = 5000, 32 << 20
"""The most mail that is shared out at once."""
PORTION_ITEMS, PORTION_BYTES = 64, 1 << 20
"""The most mail that is judged together."""
SMALL_BYTES = 128 << 10
"""A larger file may be an mbox, whose messages are shared out too."""


class UnreadFile(msgspec.Struct, frozen=True, gc=False):
    """A small file, which is left for a job to read."""

    path: str
    size: int


Item: TypeAlias = UnreadFile | Mail | Skipped
Judge: TypeAlias = Callable[[list[Mail]], list[Answer]]
Grouped = TypeVar("Grouped", bound=Item)


def in_jobs(
    judge: Judge[Answer], paths: Iterable[Path], count: int | None, snapshots: Snapshots
) -> Iterator[Answer | Skipped]:
    """What `judge` says of each message, worked out by `count` processes or else by one for each core."""
    items = (item for path in paths for entry in files_in(path) for item in _items_in(entry))
    yield from _answers(judge, items if count == 1 else islice(items, ALONE))
    for ahead in _groups(items, ROUND_ITEMS, ROUND_BYTES):
        shared = len(ahead) >= ALONE and _shared_out(judge, ahead, count, snapshots)
        yield from shared or _answers(judge, ahead)


def _items_in(entry: str | Skipped) -> Iterable[Item]:
    if isinstance(entry, Skipped):
        return [entry]
    with suppress(OSError):  # Reading it will name the cause.
        if (size := os.path.getsize(entry)) <= SMALL_BYTES:
            return [UnreadFile(entry, size)]
    return read_file(entry, documents=True)


def _answers(judge: Judge[Answer], items: Iterable[Item]) -> Iterator[Answer | Skipped]:
    read = (
        read_file(each.path, documents=True) if isinstance(each, UnreadFile) else [each] for each in items
    )
    for portion in _groups(chain.from_iterable(read), PORTION_ITEMS, PORTION_BYTES):
        yield from [each for each in portion if isinstance(each, Skipped)]
        yield from judge([each for each in portion if isinstance(each, Mail)])


def _groups(items: Iterable[Grouped], most: int, most_bytes: int) -> Iterator[list[Grouped]]:
    group: list[Grouped] = []
    size = 0
    try:
        for item in items:
            group.append(item)
            if not isinstance(item, Skipped):
                size += len(item.raw) if isinstance(item, Mail) else item.size
            if len(group) == most or size >= most_bytes:
                yield group
                group, size = [], 0
    except MailfilterError:  # a path is missing, and the mail before it still gets its answers
        yield group
        raise
    yield group


def _shared_out(
    judge: Judge[Answer], items: list[Item], count: int | None, snapshots: Snapshots
) -> list[Answer | Skipped] | None:
    """None if a job was lost. The command's own process then takes its mail, and is watched for killers."""
    from mailfilter.evaluation.parallel import Cores, available

    def prepare() -> None:
        attempts.begin(snapshots.config)
        if snapshots.runs_plugins:  # a plugin's connection or threads cannot be inherited
            attempts.attempt("factories", snapshots.rebuild_model)

    sys.stdout.flush()
    seconds = snapshots.config.plugins.timeout + PART_GRACE
    cores = Cores(count or available(), preload=(), prepare=prepare, part_seconds=seconds)
    portions = list(_groups(items, PORTION_ITEMS, PORTION_BYTES))
    with suppress(MailfilterError):
        return list(chain(*cores.map("Judging", lambda some: list(_answers(judge, some)), portions)))
    return None
