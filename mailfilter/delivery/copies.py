"""Copies of delivered mail, so that the console can learn from history. A folder holds each hour's."""

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import BoundedSemaphore

from mailfilter import disk
from mailfilter.api.errors import cause
from mailfilter.config import Config
from mailfilter.delivery.quarantine import FREE_BYTES_KEPT
from mailfilter.durations import DAY, HOUR
from mailfilter.processes import troubles

MOST_WAITING = 200
TROUBLE_SECONDS = 300.0


class Copies:
    def __init__(self, config: Config) -> None:
        self._folder = config.state / "copies"
        self._seconds = config.history.copy_days * DAY

    def write(self, message_id: str, arrived: float, raw: bytes) -> None:
        """The file is not synced, since the message itself has been delivered."""
        if shutil.disk_usage(disk.make_folder(self._folder)).free < FREE_BYTES_KEPT:
            raise OSError("the disk is nearly full")
        path = self._path(message_id, arrived)
        disk.make_folder(path.parent)
        with disk.replacing(path, sync=False) as file:
            file.write(raw)

    def read(self, message_id: str, arrived: float) -> bytes | None:
        if arrived > time.time() - self._seconds:
            with suppress(FileNotFoundError):
                return self._path(message_id, arrived).read_bytes()
        return None

    def expire(self) -> Iterator[None]:
        """Delete each hour whose last copy is too old, or all if copies are off. It yields after each."""
        horizon = (time.time() - self._seconds) // HOUR
        for hour in self._folder.glob("[0-9]*"):
            if hour.name.isdecimal() and (not self._seconds or int(hour.name) < horizon):
                shutil.rmtree(hour, ignore_errors=True)
                yield

    def _path(self, message_id: str, arrived: float) -> Path:
        return self._folder / str(int(arrived // HOUR)) / message_id


class CopyWriter:
    """Writes in a thread of its own. Mail never waits for it: a copy that does not fit is dropped."""

    def __init__(self, config: Config) -> None:
        self._copies = Copies(config)
        self._thread = ThreadPoolExecutor(1)
        self._room = BoundedSemaphore(MOST_WAITING)

    def add(self, message_id: str, arrived: float, raw: bytes) -> None:
        if self._room.acquire(blocking=False):
            self._thread.submit(self._write, message_id, arrived, raw)
        else:
            _report("the disk is too slow")

    def flush(self) -> None:
        self._thread.shutdown()

    def _write(self, message_id: str, arrived: float, raw: bytes) -> None:
        try:
            self._copies.write(message_id, arrived, raw)
        except OSError as error:
            _report(cause(error))
        finally:
            self._room.release()


def _report(why: str) -> None:
    troubles.report("copies", f"copies of delivered mail are being dropped: {why}", seconds=TROUBLE_SECONDS)
