"""Labels handed in by other processes. They wait in the label queue until the store takes them."""

import logging
import os
import time
from pathlib import Path
from typing import Literal

import msgspec

from mailfilter import disk
from mailfilter.config import Config
from mailfilter.mail.budget import Buffer, within_budget
from mailfilter.store.lesson import Label

log = logging.getLogger(__name__)


class Submission(msgspec.Struct, frozen=True):
    format: Literal[1]
    raw: bytes
    label: Label
    source: str
    at: float


def submit(config: Config, raw: Buffer, label: Label, source: str) -> Path:
    """Put the label safely on disk, whatever the store's state. The file goes once it is recorded."""
    disk.make_folder(config.state)
    path = disk.make_folder(queue_folder(config)) / f"{time.time_ns()}-{os.urandom(4).hex()}"
    with disk.replacing(path) as file:
        file.write(msgspec.msgpack.encode(Submission(1, within_budget(raw), label, source, time.time())))
    return path


def queue_folder(config: Config) -> Path:
    """The folder keeps the name under which release 0.1.0 queued labels."""
    return config.state / "spool"


def waiting(config: Config) -> list[Path]:
    """The queued submissions, oldest first."""
    return disk.queued_files(queue_folder(config))


def read(path: Path) -> Submission | None:
    """None if it is gone, or if it is damaged, in which case it is set aside."""
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=Submission)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        log.error("the submission %s is damaged: %s", path, error)
        path.replace(path.with_suffix(".damaged"))
        return None
