"""Forking on demand for a process that has threads, and so may not fork by itself."""

import select
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from mailfilter.processes.children import Child
from mailfilter.processes.vitals import Vitals

TICK = 0.05

Body = Callable[[socket.socket, Vitals], None]
Farewell = Callable[[str | None, str], bytes]
"""Makes the last words that are sent for a lost child, from the part that it was in and the cause."""


class Nursery:
    """A child with no threads, which forks a grandchild to run `body` for each connection that is asked for.

    Make it before starting any thread. A grandchild ends when its connection is closed, and is killed if one
    part keeps it for over `part_seconds`. `prepare` runs before each fork, so that what it loads is shared.
    """

    def __init__(
        self,
        body: Body,
        farewell: Farewell,
        prepare: Callable[[], None],
        part_seconds: float,
        inherited: list[socket.socket],
    ) -> None:
        self._body, self._farewell, self._prepare = body, farewell, prepare
        self._part_seconds = part_seconds
        self._grandchildren: dict[Child, socket.socket] = {}
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.child = Child(partial(self._serve, theirs, [self._requests, *inherited]))
        self._requests.setblocking(False)

    def connect(self) -> socket.socket:
        """A connection to a new grandchild. It never blocks, and raises OSError if there can be none."""
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                socket.send_fds(self._requests, [b"+"], [theirs.fileno()])
            except OSError:
                ours.close()
                raise
        return ours

    def _serve(self, requests: socket.socket, unwanted: list[socket.socket], vitals: Vitals) -> None:
        for each in unwanted:
            each.close()
        while True:
            events = select.poll()
            events.register(requests, select.POLLIN)
            for child, connection in self._grandchildren.items():
                if not child.killed:
                    events.register(connection, select.POLLRDHUP)
            ready = dict(events.poll(TICK * 1000 if self._grandchildren else None))
            for child, connection in list(self._grandchildren.items()):
                self._tend(child, connection, abandoned=connection.fileno() in ready)
            if requests.fileno() in ready:
                word, descriptors, *_ = socket.recv_fds(requests, 1, 1)
                if not word:
                    return
                for descriptor in descriptors:
                    self._fork(socket.socket(fileno=descriptor), requests)

    def _fork(self, connection: socket.socket, requests: socket.socket) -> None:
        def live(vitals: Vitals) -> None:
            for each in (requests, *self._grandchildren.values()):
                each.close()
            self._body(connection, vitals)

        self._prepare()
        try:
            self._grandchildren[Child(live)] = connection
        except OSError:
            connection.close()

    def _tend(self, child: Child, connection: socket.socket, abandoned: bool) -> None:
        if child.ended():
            del self._grandchildren[child]
            with connection, suppress(OSError):
                connection.send(self._farewell(child.vitals.running_part, child.cause), socket.MSG_DONTWAIT)
        elif abandoned:
            child.kill("it is no longer needed")
        elif child.time_in_part > self._part_seconds:
            child.kill("it could not be interrupted")
