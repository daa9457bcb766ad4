"""The limit on wrong passwords."""

import ipaddress
import math
import threading
import time

from mailfilter.adjust.parties import ip_address

WINDOW_SECONDS = 300
PER_CLIENT = 5
IN_ALL = 50


class Attempts:
    """An attempt counts from when it begins, so that guesses sent side by side cannot pass the limit."""

    def __init__(self) -> None:
        self._recent: list[tuple[float, str]] = []
        self._lock = threading.Lock()

    def begin(self, client: str) -> int:
        """Count an attempt and return 0, or return the seconds that the client must wait."""
        now, network = time.monotonic(), _network(client)
        with self._lock:
            self._recent = [each for each in self._recent if now - each[0] < WINDOW_SECONDS]
            own = [each for each in self._recent if each[1] == network]
            for counted, limit in ((own, PER_CLIENT), (self._recent, IN_ALL)):
                if len(counted) >= limit:
                    return math.ceil(counted[0][0] + WINDOW_SECONDS - now)
            self._recent.append((now, network))
        return 0

    def succeeded(self, client: str) -> None:
        network = _network(client)
        with self._lock:
            self._recent = [each for each in self._recent if each[1] != network]


def _network(client: str) -> str:
    """One IPv6 host can use any address in its /64."""
    address = ip_address(client)
    return (
        str(ipaddress.ip_network((address, 64), strict=False)) if address and address.version == 6 else client
    )
