"""Passing a milter connection from a worker that is leaving to one that stays.

A mail server keeps one connection for as long as its own client stays, and defers that client's next message
if the connection is closed. So after a reload it can be neither closed nor waited for.
"""

import mmap
import socket

STATE_BYTES = 128 << 10


class Handover:
    """A queue of connections, each with its session's state. All workers inherit it from the supervisor."""

    def __init__(self) -> None:
        self._giving, self._taking = socket.socketpair(type=socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        self._open = mmap.mmap(-1, 1)

    @property
    def open(self) -> bool:
        """Whether there are workers to take a connection. The supervisor sets it."""
        return bool(self._open[0])

    @open.setter
    def open(self, value: bool) -> None:
        self._open[0] = value

    def fileno(self) -> int:
        """It is readable when there is a connection to take."""
        return self._taking.fileno()

    def give(self, descriptor: int, state: bytes) -> bool:
        """False if there is no room for it now. Otherwise the caller must close it, and read no more."""
        try:
            return len(state) <= STATE_BYTES and bool(socket.send_fds(self._giving, [state], [descriptor]))
        except OSError:
            return False

    def take(self) -> tuple[socket.socket, bytes] | None:
        try:
            state, descriptors, *_ = socket.recv_fds(self._taking, STATE_BYTES, 1)
        except BlockingIOError:  # another worker was quicker
            return None
        return (socket.socket(fileno=descriptors[0]), state) if descriptors else None
