"""The learner's work for what is known of senders, done a little at a time."""

import time
from collections.abc import Callable, Iterator

from mailfilter.config import Config
from mailfilter.labels.provenance import take_over_facts
from mailfilter.labels.seeding import seed_from_users
from mailfilter.store.database import Database
from mailfilter.store.known_senders import KnownSenders

_SLICE_SECONDS = 0.1
_REST = 100
"""A finished task rests this many times as long as it usually takes, so a large site does it less often."""

Task = Callable[[], bool | None]
"""It returns True if it has more to do."""


class SenderUpkeep:
    def __init__(self, config: Config, database: Database) -> None:
        self._config, self._database = config, database
        self._seeding: Iterator[int] | None = None
        known = KnownSenders(config, database)
        self._copy_sightings = known.copy_sightings
        self._seconds: dict[Task, float] = {
            known.copy_sightings: 1,
            known.copy_labels: 1,
            known.expire: 6 * 3600,
        }
        if config.learning.enabled:
            self._seconds[lambda: take_over_facts(config, database)] = 1
            self._seconds[self._seed] = config.learning.rescan_seconds
        self._due = dict.fromkeys(self._seconds, 0.0)
        self._took = dict.fromkeys(self._seconds, 0.0)

    def hurry(self) -> None:
        """Copy the sightings that were just stored, since a bounce may follow its message at once."""
        self._due[self._copy_sightings] = 0.0

    def step(self) -> None:
        for task, seconds in self._seconds.items():
            if (began := time.monotonic()) >= self._due[task]:
                more = task()
                took = time.monotonic() - began
                usual, self._took[task] = min(took, self._took[task]), took
                self._due[task] = began + (2 * took if more else max(seconds, _REST * usual))

    def _seed(self) -> bool:
        self._seeding = self._seeding or seed_from_users(self._config, self._database)
        until = time.monotonic() + _SLICE_SECONDS
        if any(time.monotonic() > until for _ in self._seeding):
            return True
        self._seeding = None
        return False
