"""The two systemd protocols: sd_notify(3) and sd_listen_fds(3). Both do nothing outside systemd."""

import os
import socket
import time
from contextlib import suppress

FIRST_FD = 3


class Notifier:
    def __init__(self) -> None:
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        self._watchdog = int(os.environ.pop("WATCHDOG_USEC", 0)) / 1e6
        self._due = 0.0

    def notify(self, *assignments: str) -> None:
        if not self._address:
            return
        address = "\0" + self._address[1:] if self._address.startswith("@") else self._address
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.sendto("\n".join(assignments).encode(errors="replace"), socket.MSG_DONTWAIT, address)

    def reloading(self) -> None:
        self.notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def feed_watchdog(self) -> None:
        if self._watchdog and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._watchdog / 4
            self.notify("WATCHDOG=1")


def activated_sockets() -> list[tuple[str, socket.socket]]:
    """The listening sockets that systemd passed in, each with its FileDescriptorName."""
    pid, count, names = (os.environ.pop(f"LISTEN_{key}", "") for key in ("PID", "FDS", "FDNAMES"))
    if pid != str(os.getpid()):
        return []
    named = dict(enumerate(names.split(":")))
    return [(named.get(index, ""), socket.socket(fileno=FIRST_FD + index)) for index in range(int(count))]
