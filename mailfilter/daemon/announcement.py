"""What commands learn from the state folder about its daemon: whether it runs, its metrics and its store."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from mailfilter import disk
from mailfilter.config import Config


class Announcement(msgspec.Struct, frozen=True):
    metrics: str = ""
    store: str | None = None


@contextmanager
def announced(config: Config) -> Iterator[None]:
    with suppress(OSError), disk.replacing(config.state / "daemon.json") as file:  # the disk may be full
        file.write(msgspec.json.encode(Announcement(str(config.metrics.listen), config.store.url)))
    with disk.lock(_lock(config), wait=True, shared=True):
        yield


def last_announcement(config: Config) -> Announcement:
    try:
        return msgspec.json.decode((config.state / "daemon.json").read_bytes(), type=Announcement)
    except (OSError, msgspec.DecodeError):
        return Announcement()


def daemon_runs(config: Config) -> bool:
    if not _lock(config).exists():
        return False
    with disk.lock(_lock(config), wait=False) as free:
        return not free


def _lock(config: Config) -> Path:
    return config.state / "learner.lock"
