"""The pause before something that failed is tried again. It doubles with each failure in a row."""

import time


class Backoff:
    def __init__(self, *, first: float, longest: float) -> None:
        self._first, self._longest = first, longest
        self._seconds = self._until = 0.0

    @property
    def over(self) -> bool:
        return time.monotonic() >= self._until

    def lengthen(self) -> None:
        """Start a pause, after a failure."""
        self._seconds = min(max(2 * self._seconds, self._first), self._longest)
        self._until = time.monotonic() + self._seconds

    def reset(self) -> None:
        self._seconds = self._until = 0.0
