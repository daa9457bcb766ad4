"""Labels handed in by other processes. They wait in a spool folder until the store takes them."""

import os
import time
from pathlib import Path
from typing import Literal

import msgspec

from mailfilter.api.budget import Buffer, within_budget
from mailfilter.config import Config
from mailfilter.store import disk
from mailfilter.store.lesson import Label


class Submission(msgspec.Struct, frozen=True):
    format: Literal[1]
    raw: bytes
    label: Label
    source: str
    at: float


def submit(config: Config, raw: Buffer, label: Label, source: str) -> Path:
    """Return once the label is safe on disk, whatever the state of the store. The file goes when it is learned."""
    disk.make_folder(config.state)
    path = disk.make_folder(spool_folder(config)) / f"{time.time_ns()}-{os.urandom(4).hex()}"
    with disk.replacing(path) as file:
        file.write(msgspec.msgpack.encode(Submission(1, within_budget(raw), label, source, time.time())))
    return path


def spool_folder(config: Config) -> Path:
    return config.state / "spool"


def waiting(config: Config) -> list[Path]:
    """The spooled submissions, oldest first."""
    return sorted(spool_folder(config).glob("[0-9]*[0-9a-f]"))
