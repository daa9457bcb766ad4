"""The list of messages on which a part killed or hung its process, so that no other process goes that way."""

import functools
import os
import re
import signal
import struct
from collections.abc import Container
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from mailfilter import disk
from mailfilter.mail.fields import BLANK_LINE
from mailfilter.processes.children import Child

SLOTS = 4096
MOST_IN_A_ROW = 50
"""Work that is begun again this often, each time for another message, has a broken part and not bad mail."""
BODY_BYTES = 4096
STABLE_HEADER = re.compile(rb"\n(?:from|subject):.*", re.IGNORECASE)

_HEAD = struct.Struct("<Q8s")  # how many entries were ever added; bytes that differ after each change
_ENTRY = struct.Struct("8s8s")  # digests of the message and of the part


def killer_key(head: bytes) -> bytes:
    """Know a message again, although a retry has new trace headers and a stored copy other line ends.

    It uses no MIME parser, since that may be what hung.
    """
    headers, *body = BLANK_LINE.split(b"\n" + head.replace(b"\r", b""), maxsplit=1)
    return _digest(b"".join([*STABLE_HEADER.findall(headers), *(text[:BODY_BYTES] for text in body)]))


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()


class _Parts(set[Any]):
    """It holds the parts' digests, and is asked for their names."""

    def __contains__(self, part: object) -> bool:
        return super().__contains__(_digest(str(part).encode()))


class Killers:
    """A ring of the latest (message, part) pairs, in a file that the daemon and the commands share.

    A process that watches a child writes it. Where the file cannot be made, as on a full disk or for an
    account that does not own the state, the list lives in memory, for this process and its children.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with disk.open_private(path) as file:
                os.posix_fallocate(file.fileno(), 0, _HEAD.size + SLOTS * _ENTRY.size)
            self._file = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
        except OSError:
            self._file = disk.memory_file("killers")
        self._head = b""
        self._added = 0
        self._parts: dict[bytes, _Parts] = {}

    def __bool__(self) -> bool:
        return bool(self._entries())

    def parts(self, head: bytes) -> Container[str]:
        """The parts that must not see the message that starts with `head`. It is false if there are none."""
        entries = self._entries()
        return entries.get(killer_key(head), ()) if entries else ()

    def accuse(self, child: Child) -> str | None:
        """Blame the part that a lost child was in, if it was in one, for the message that it had in hand."""
        part = child.vitals.running_part
        ended_by = 0 if child.killed else -(child.exit_code or 0)
        if not part or ended_by in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            return None
        message = killer_key(child.vitals.message_head)
        # An administrator or a want of memory may kill a process whatever it is doing, so once is no proof.
        if ended_by == signal.SIGKILL and (suspicion := _digest(message)) not in self._entries():
            message = suspicion
        self.add(message, part)
        return part

    def add(self, message: bytes, part: str) -> None:
        """`message` is a `killer_key`."""
        if part not in self._entries().get(message, ()):
            place = _HEAD.size + self._added % SLOTS * _ENTRY.size
            with suppress(OSError):
                os.pwrite(self._file, _ENTRY.pack(message, _digest(part.encode())), place)
                os.pwrite(self._file, _HEAD.pack(self._added + 1, os.urandom(8)), 0)

    def clear(self) -> None:
        with suppress(OSError):
            os.pwrite(self._file, bytes(_HEAD.size), 0)

    def _entries(self) -> dict[bytes, _Parts]:
        if (head := os.pread(self._file, _HEAD.size, 0)) != self._head:
            self._head, self._added, self._parts = head, _HEAD.unpack(head.ljust(_HEAD.size, b"\0"))[0], {}
            size = min(self._added, SLOTS) * _ENTRY.size
            for message, part in _ENTRY.iter_unpack(
                os.pread(self._file, size, _HEAD.size).ljust(size, b"\0")
            ):
                self._parts.setdefault(message, _Parts()).add(part)
        return self._parts


@functools.cache
def killers_of(state: Path) -> Killers:
    """A child gets the list that its parent had opened."""
    return Killers(state / "killers")
