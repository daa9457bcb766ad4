"""Records on their way from a worker to the store. They wait in files, so the store may be slow or down."""

import json
import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from mailfilter import disk
from mailfilter.config import Config
from mailfilter.store.record import Record

log = logging.getLogger(__name__)


class Batch(msgspec.Struct, frozen=True):
    format: Literal[1]
    records: list[Record]


def queue_folder(config: Config) -> Path:
    return config.state / "history-queue"


def put(config: Config, records: list[Record]) -> None:
    """The file is not synced: a power cut may cost the last records, but no mail waits for the disk."""
    path = disk.make_folder(queue_folder(config)) / f"{time.time_ns()}-{os.getpid()}"
    with disk.replacing(path, sync=False) as file:
        file.write(_encoded(Batch(1, records)))


def waiting(config: Config) -> list[Path]:
    """Oldest first."""
    return disk.queued_files(queue_folder(config))


def waiting_bytes(config: Config) -> int:
    total = 0
    for path in waiting(config):
        with suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512
    return total


def read(path: Path) -> list[Record]:
    """Nothing if the file is gone or damaged."""
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=Batch).records
    except FileNotFoundError:
        return []
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        log.error("the history records in %s are damaged: %s", path, error)
        return []


def _encoded(batch: Batch) -> bytes:
    try:
        return msgspec.msgpack.encode(batch)
    except UnicodeEncodeError:  # half of a surrogate pair, as a subject or a plugin's error can hold
        text = json.dumps(msgspec.to_builtins(batch), ensure_ascii=False).encode(errors="replace")
        return msgspec.msgpack.encode(json.loads(text))
