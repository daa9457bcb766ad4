"""When to retrain."""

from mailfilter.config.learning import LearningConfig

_LONGEST_RETRY = 300.0


class Schedule:
    """Times are seconds on any steady clock."""

    def __init__(self, config: LearningConfig) -> None:
        self._config = config
        self._wanted: str | None = None
        self._changed = self._first_wanted = self._rest_until = 0.0
        self._retry = config.quiet_seconds

    def due(self, wanted: str | None, now: float) -> bool:
        """`wanted` names the training that the store calls for, and differs whenever the labels do."""
        if wanted != self._wanted:
            self._changed = now
            if self._wanted is None:
                self._first_wanted = now
            self._wanted = wanted
        if wanted is None or now < self._rest_until:
            return False
        quiet = now - self._changed >= self._config.quiet_seconds
        return quiet or now - self._first_wanted >= self._config.retrain_seconds

    def finished(self, now: float, cpu_seconds: float, *, failed: bool) -> None:
        """Rest for 1 s after a training of 5 s, for 8 min after one of 2 min, and after each failure."""
        rest = max(cpu_seconds**2 / 30, self._retry if failed else 0)
        self._retry = min(2 * self._retry, _LONGEST_RETRY) if failed else self._config.quiet_seconds
        self._rest_until = now + min(rest, self._config.retrain_seconds)
        self._first_wanted = now
