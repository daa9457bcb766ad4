"""Passing a connection from a worker that is leaving, or that has too much to do, to another.

A mail server keeps one milter connection for as long as its own client stays, and defers that client's next
message if the connection is closed. So after a reload it can be neither closed nor waited for. And it reuses
an SMTP connection for minutes, all of whose mail would otherwise fall to the worker that happened to accept
it.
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
        """Whether there are workers to take a milter connection. The supervisor sets it."""
        return bool(self._open[0])

    @open.setter
    def open(self, value: bool) -> None:
        self._open[0] = value

    def fileno(self) -> int:
        """It is readable when there is a connection to take."""
        return self._taking.fileno()

    def give(self, descriptor: int, frontend: str, state: bytes) -> bool:
        """False if there is no room for it now. Otherwise the caller must close it, and read no more."""
        packet = b"%b %b" % (frontend.encode(), state)
        try:
            return len(packet) <= STATE_BYTES and bool(socket.send_fds(self._giving, [packet], [descriptor]))
        except OSError:
            return False

    def take(self) -> tuple[socket.socket, str, bytes] | None:
        try:
            packet, descriptors, *_ = socket.recv_fds(self._taking, STATE_BYTES, 1)
        except BlockingIOError:  # another worker was quicker
            return None
        frontend, _, state = packet.partition(b" ")
        return (socket.socket(fileno=descriptors[0]), frontend.decode(), state) if descriptors else None
