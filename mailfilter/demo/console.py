"""The demo's last step: giving the console something to show."""

import os
import random
import secrets
import time

from msgspec.structs import replace

from mailfilter.admin import history as admin_history
from mailfilter.admin.links import link_for
from mailfilter.admin.password import Password
from mailfilter.config import load_config
from mailfilter.demo.private import PrivateDaemon
from mailfilter.durations import HOUR
from mailfilter.policy.decision import Fate
from mailfilter.store import history
from mailfilter.store.database import Database
from mailfilter.store.record import Query, Record, local_time

USER = "ann@example.org"
"""The tour's config holds her spam, and only tags that of others."""
DAYS = 7


def fill(daemon: PrivateDaemon, mail: dict[str, list[bytes]]) -> dict[str, str]:
    """Send the sample mail, and return what it takes to get in."""
    messages = mail["ham"] + mail["spam"][:20]
    random.Random(1).shuffle(messages)
    with daemon.connect() as client:
        for number, raw in enumerate(messages):
            client.sendmail("sender@example.net", [(USER, "ben@example.org")[number % 2]], raw)
    url = f"http://{daemon.addresses['web']}"
    config = load_config(daemon.config_file, {"state": daemon.state, "web.url": url})
    database = Database(config)

    def recorded() -> list[Record] | None:
        found = admin_history.search(config, database, Query(), 1000)
        return found if len(found) >= len(messages) else None

    passed = [each for each in daemon.wait_for(recorded, "the history") if each.outcome == Fate.PASSED]
    with database.write() as db:
        history.add(db, _earlier_days(passed))
    Password(config).set(password := secrets.token_urlsafe(12))
    return {"Console": url, "Password": password, "Ann's page": link_for(config, USER)}


def _earlier_days(records: list[Record]) -> list[Record]:
    """The same records over and over, more of them in office hours."""
    chance, now, made = random.Random(2), time.time(), []
    for back in range(1, 24 * DAYS):
        start = (now // HOUR - back) * HOUR
        busy = max(0, 7 - abs(local_time(start).hour - 13))
        for record in chance.choices(records, k=chance.randint(10, 20) + busy * chance.randint(9, 14)):
            made.append(replace(record, id=os.urandom(8).hex(), time=start + chance.random() * HOUR))
    return made
