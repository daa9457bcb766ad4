"""Writing lines to standard error without waiting for its reader. A line goes out whole, or not at all."""

import fcntl
import io
import mmap
import os
import select
import socket
import stat
import sys
from contextlib import suppress
from typing import Any

from mailfilter import disk
from mailfilter.metrics.daemon import LOG_DROPPED

STDOUT, STDERR = 1, 2
LINE_BYTES = select.PIPE_BUF
"""A pipe takes a write of up to this size whole or not at all, however many processes share it."""
PIPE_BYTES = 256 << 10
"""Room for some 400 lines, so that a reader that pauses for a moment loses none."""

# All of the daemon's processes share these. A terminal, a TCP socket or a disk that fills up may take only
# the start of a line, and then whichever process writes next sends the rest first.
_turns = disk.memory_file("log")
_takes_whole_lines = True
_rest = mmap.mmap(-1, LINE_BYTES)
_shared = memoryview(mmap.mmap(-1, 2 * 8)).cast("Q")
_REST_LENGTH, _DROPPING = range(2)


def send(line: bytes) -> None:
    """Write a line of at most `LINE_BYTES`, or else count it as dropped."""
    if not (_write(line) if _takes_whole_lines and not _shared[_REST_LENGTH] else _write_in_turn(line)):
        LOG_DROPPED.inc()
        _shared[_DROPPING] = 1


def dropping() -> bool:
    """Whether lines have been dropped since the log last `recovered`."""
    return bool(_shared[_DROPPING])


def recovered() -> bool:
    """Whether lines were being dropped, and there is room again. The supervisor alone asks this."""
    if dropping() and select.select([], [STDERR], [], 0)[1]:
        _shared[_DROPPING] = 0
        return True
    return False


def never_wait() -> None:
    """From now on a full pipe, socket or terminal fails a write at once, and a plugin's `print` too."""
    global _takes_whole_lines
    status = os.fstat(STDERR)
    if stat.S_ISREG(status.st_mode):
        return
    _takes_whole_lines = stat.S_ISFIFO(status.st_mode) or _is_unix_socket(status)
    with suppress(OSError):  # opened afresh, it stays as it was for the shell or whoever else shares it
        own = os.open(f"/proc/self/fd/{STDERR}", os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
        os.dup2(own, STDERR)
        os.close(own)
    os.set_blocking(STDERR, False)
    with suppress(OSError):  # it is not a pipe
        fcntl.fcntl(STDERR, fcntl.F_SETPIPE_SZ, max(PIPE_BYTES, fcntl.fcntl(STDERR, fcntl.F_GETPIPE_SZ)))
    sys.stderr = io.TextIOWrapper(_Printed(), errors="backslashreplace", line_buffering=True)
    if sys.stdout and os.path.samestat(status, os.fstat(STDOUT)):
        sys.stdout = sys.stderr


def _is_unix_socket(status: os.stat_result) -> bool:
    if not stat.S_ISSOCK(status.st_mode):
        return False
    with socket.socket(fileno=os.dup(STDERR)) as outlet:
        return outlet.family == socket.AF_UNIX


class _Printed(io.BytesIO):
    def write(self, data: Any) -> int:
        for line in bytes(data).splitlines():
            send(line[: LINE_BYTES - 1] + b"\n")
        return len(data)

    def fileno(self) -> int:
        return STDERR


def _write(data: bytes) -> bool:
    try:
        left = len(data) - os.write(STDERR, data)
    except OSError:
        return False
    if left:
        _rest[:left] = data[-left:]
        _shared[_REST_LENGTH] = left
    return True


def _write_in_turn(line: bytes) -> bool:
    fcntl.lockf(_turns, fcntl.LOCK_EX)
    try:
        length, _shared[_REST_LENGTH] = _shared[_REST_LENGTH], 0
        if length and not _write(_rest[:length]):
            _shared[_REST_LENGTH] = length
        return not _shared[_REST_LENGTH] and _write(line)
    finally:
        fcntl.lockf(_turns, fcntl.LOCK_UN)
