"""One process's numbers, in memory that it shares with its parent.

prometheus-client's own multi-process mode takes a lock and a system call for each count, and keeps a file for
every process that ever ran. A sheet costs a tenth of that, needs no disk, and is as readable after `kill -9`.
"""

import mmap
import struct
import threading
from collections.abc import Iterator
from typing import TypeAlias

import msgspec

Key: TypeAlias = tuple[str, ...]
"""A metric's name, then its label values."""
Cells: TypeAlias = "memoryview[float]"

SIZE = 4 << 20  # room for some 30,000 series; untouched pages cost nothing
ENTRY = struct.Struct("II")  # bytes of key, bytes of cells


class Sheet:
    """Entries of (lengths, key, cells), ended by zeros. One process writes; any other may read meanwhile."""

    def __init__(self) -> None:
        self._memory = memoryview(mmap.mmap(-1, SIZE))
        self._end = 0
        self._lock = threading.Lock()

    def add(self, key: Key, width: int) -> Cells:
        """Set aside `width` zeroed cells."""
        name = msgspec.json.encode(key)
        name += b" " * (-len(name) % 8)
        with self._lock:
            entry, start = self._end, self._end + ENTRY.size + len(name)
            self._end = start + 8 * width
            self._memory[entry + ENTRY.size : start] = name
            self._memory[entry : entry + ENTRY.size] = ENTRY.pack(len(name), 8 * width)  # publishes it
            return self._memory[start : self._end].cast("d")

    def __iter__(self) -> Iterator[tuple[Key, list[float]]]:
        end = 0
        while all(lengths := ENTRY.unpack_from(self._memory, end)):
            start = end + ENTRY.size + lengths[0]
            key = msgspec.json.decode(self._memory[end + ENTRY.size : start], type=Key)
            end = start + lengths[1]
            yield key, list(self._memory[start:end].cast("d"))
