"""How much mail came, and with what verdicts, hour by hour or day by day."""

import time
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from mailfilter.durations import HOUR
from mailfilter.store import history
from mailfilter.store.database import Database


@dataclass(frozen=True)
class Period:
    start: float
    verdicts: Counter[str] = field(default_factory=Counter)
    actions: Counter[str] = field(default_factory=Counter)


def by_hour(database: Database, hours: int) -> list[Period]:
    """Oldest first, ending with the hour that is running."""
    now = time.time() // HOUR
    return _counted(database, [(now - back) * HOUR for back in reversed(range(hours))])


def by_day(database: Database, days: int) -> list[Period]:
    """Oldest first, ending with today. Days begin at the server's midnight."""
    today = datetime.combine(date.today(), datetime.min.time())
    return _counted(database, [(today - timedelta(back)).timestamp() for back in reversed(range(days))])


def _counted(database: Database, starts: list[float]) -> list[Period]:
    periods = [Period(start) for start in starts]
    with database.read() as db:
        for hour, verdict, action, number in history.traffic(db, starts[0]):
            period = periods[max(bisect_right(starts, hour) - 1, 0)]
            period.verdicts[verdict] += number
            period.actions[action] += number
    return periods
