"""Judging a large folder on several cores, with the answers in the order of the mail."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TypeVar

from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.errors import MailfilterError
from mailfilter.mailboxes import Mail
from mailfilter.processes import attempts
from mailfilter.processes.watch import PART_GRACE

Answer = TypeVar("Answer")

ALONE = 200
"""This many messages are not worth a fork. The first ones also load what the jobs can then share."""
ROUND_MESSAGES, ROUND_BYTES = 5000, 32 << 20
"""The most mail that is read ahead."""
PORTION = 25


def in_jobs(
    judge: Callable[[Mail], Answer], mails: Iterator[Mail], count: int | None, snapshots: Snapshots
) -> Iterator[Answer]:
    """What `map(judge, mails)` would give, worked out by `count` processes or else by one for each core."""
    if count == 1:  # Reading files between messages would cool the processor's caches.
        yield from map(judge, chain.from_iterable(_rounds(mails, ALONE)))
        return
    yield from map(judge, islice(mails, ALONE))
    for ahead in _rounds(mails, ROUND_MESSAGES):
        yield from (len(ahead) >= ALONE and _shared_out(judge, ahead, count, snapshots)) or map(judge, ahead)


def _rounds(mails: Iterator[Mail], most: int) -> Iterator[list[Mail]]:
    ahead: list[Mail] = []
    size = 0
    try:
        for mail in mails:
            ahead.append(mail)
            size += len(mail.raw)
            if len(ahead) == most or size >= ROUND_BYTES:
                yield ahead
                ahead, size = [], 0
    except MailfilterError:  # a path is missing, and the mail before it still gets its answers
        yield ahead
        raise
    yield ahead


def _shared_out(
    judge: Callable[[Mail], Answer], mails: list[Mail], count: int | None, snapshots: Snapshots
) -> list[Answer] | None:
    """None if a job was lost. The command's own process then takes its mail, and is watched for killers."""
    from mailfilter.evaluation.parallel import Cores, available

    def prepare() -> None:
        attempts.begin(snapshots.config)
        if snapshots.runs_plugins:  # a plugin's connection or threads cannot be inherited
            attempts.attempt("factories", snapshots.rebuild_model)

    sys.stdout.flush()
    seconds = snapshots.config.plugins.timeout + PART_GRACE
    cores = Cores(count or available(), preload=(), prepare=prepare, part_seconds=seconds)
    portions = [mails[start : start + PORTION] for start in range(0, len(mails), PORTION)]
    with suppress(MailfilterError):
        return list(chain.from_iterable(cores.map("Judging", lambda some: list(map(judge, some)), portions)))
    return None
