"""A message in transit: in memory while it is small, else in an unlinked file, under one budget."""

import io
import mmap
import os
import tempfile
from collections.abc import Iterator
from typing import IO

from mailfilter.config import Config
from mailfilter.config.serving import MEGABYTE
from mailfilter.frontends.connections import LimitError
from mailfilter.metrics.mail import SPOOL_BYTES

CHUNK_BYTES = 64 << 10
MEMORY_PER_MESSAGE = MEGABYTE
MEMORY_PER_WORKER = 16 * MEGABYTE


class Budget:
    """What one worker's spools may still take."""

    def __init__(self, config: Config, workers: int) -> None:
        self.folder = config.state
        self.message_bytes = config.limits.message_bytes
        self.memory = MEMORY_PER_WORKER
        self.disk = max(config.limits.spool_bytes // workers, self.message_bytes)


class Spool:
    """Writing never raises, since the rest of the message must still be read: `view` raises instead."""

    __slots__ = ("_budget", "_error", "_file", "_memory", "on_disk", "size")

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._memory = io.BytesIO()  # its `getvalue` makes no copy
        self._file: IO[bytes] | None = None
        self.on_disk = 0
        self._error: Exception | None = None
        self.size = 0

    def write(self, data: bytes) -> None:
        budget = self._budget
        self.size += len(data)
        if self.size > budget.message_bytes >= self.size - len(data):
            self._fail(LimitError("message_bytes"))
        if self._error:
            return
        if self._file is None and self.size <= MEMORY_PER_MESSAGE and len(data) <= budget.memory:
            budget.memory -= len(data)
            self._memory.write(data)
        elif self.size - self.on_disk > budget.disk:
            self._fail(LimitError("spool_bytes"))
        else:
            try:
                self._spill(data)
            except OSError as error:
                self._fail(error)

    def view(self) -> bytes | mmap.mmap:
        """All of the message. Raises LimitError or OSError if it could not be kept."""
        if self._error:
            raise self._error
        if self._file is None:
            return self._memory.getvalue()
        return mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)

    def chunks(self, head: bytes = b"", offset: int = 0) -> Iterator[bytes]:
        """`head`, then the message from `offset`. A file is read, not mapped, so that it takes no memory."""
        if self._file is None:
            yield head + memoryview(self._memory.getvalue())[offset:]
            return
        yield head
        for start in range(offset, self.size, CHUNK_BYTES):
            yield os.pread(self._file.fileno(), CHUNK_BYTES, start)

    def close(self) -> None:
        self._free_memory()
        if self._file is not None:
            self._account(0)
            self._file.close()

    def _spill(self, data: bytes) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0, dir=self._budget.folder)  # noqa: SIM115
            data = self._memory.getvalue() + data
            self._free_memory()
        self._account(self.size)
        while data:  # a write is cut short when the disk fills; the next one raises
            data = data[self._file.write(data) :]

    def _account(self, on_disk: int) -> None:
        self._budget.disk -= on_disk - self.on_disk
        SPOOL_BYTES.inc(on_disk - self.on_disk)
        self.on_disk = on_disk

    def _free_memory(self) -> None:
        self._budget.memory += self._memory.tell()
        self._memory = io.BytesIO()

    def _fail(self, error: Exception) -> None:
        self._error = error
        self.close()
