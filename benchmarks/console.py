"""How long the console's pages take with a large history and quarantine. See console.md.

python -m benchmarks.console FOLDER [--records N] [--held N] [--store URL]
"""

import http.cookiejar
import os
import re
import statistics
import time
import urllib.parse
import urllib.request
from pathlib import Path

import click
import psutil

from benchmarks.history import made_up
from benchmarks.tables import heading, row
from mailfilter.admin import links
from mailfilter.admin.password import Password
from mailfilter.config import Config, load_config
from mailfilter.delivery import maildir
from mailfilter.demo.private import ANY_PORT, PrivateDaemon
from mailfilter.durations import DAY
from mailfilter.store import history
from mailfilter.store.database import Database, batches
from mailfilter.web.read_ahead import REST_SECONDS
from tests.support.mail import ham, spam

USERS, REPEATS = 2000, 7
IDLE_SECONDS = 2 * REST_SECONDS + 2
"""After this long without a request, the console has stopped reading ahead."""


def fill(config: Config, records: int, held: int) -> None:
    database = Database(config)
    for batch in batches(made_up(records), history.AT_ONCE):
        with database.write() as db:
            history.add(db, batch)
    maildir.create(config.state / "quarantine")
    for number in range(held):
        envelope = b"Return-Path: <a@example.net>\r\nDelivered-To: user%d@example.org\r\n" % (number % USERS)
        path = config.state / "quarantine/new" / maildir.file_name(os.urandom(8).hex())
        path.write_bytes(envelope + spam(number))


def drop_from_cache(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def pages(config: Config) -> dict[str, str]:
    oldest = next(made_up(1))
    return {
        "Overview, 24 hours": "/",
        "Overview, 30 days": "/?span=30+days",
        "History": "/history",
        "History, four weeks back": f"/history?before={time.time() - 28 * DAY}_0",
        "History by recipient": "/history?to=user7@example.com",
        "History by the oldest queue id": f"/history?id={oldest.queue_id}",
        "History by an absent address": "/history?from=nobody@example.com",
        "History by an absent domain": "/history?from=absent.example",
        "History by an absent subject": "/history?subject=tenancy+agreement",
        "History by an absent verdict": "/history?verdict=unscanned",
        "One message": f"/messages/{oldest.id}",
        "Quarantine": "/quarantine",
        "Quarantine by an absent subject": "/quarantine?subject=tenancy",
        "Learning": "/learning",
        "A user's page": urllib.parse.urlsplit(links.link_for(config, "user7@example.org")).path,
    }


@click.command()
@click.argument("folder", type=Path)
@click.option("--records", default=1_000_000)
@click.option("--held", default=20_000)
@click.option("--store", default="", help="An empty PostgreSQL database.")
def main(folder: Path, records: int, held: int, store: str) -> None:
    """FOLDER is filled on the first run, and used again on later ones."""
    new = not folder.exists()
    settings = 'web.url = "http://localhost"\n' + (f'store.url = "{store}"' if store else "")
    daemon = PrivateDaemon(folder, "--web", ANY_PORT, config=settings)
    config, password = (
        load_config(daemon.config_file, {"state": daemon.state.absolute()}),
        os.urandom(8).hex(),
    )
    if new:
        fill(config, records, held)
        daemon.drop("ham", map(ham, range(100)))
        daemon.drop("spam", map(spam, range(100)))
    Password(config).set(password)
    with daemon:
        daemon.wait_for(lambda: daemon.health()["model"], "a model", 600)
        browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        )
        base = f"http://{daemon.addresses['web']}"
        (token,) = re.findall(r'"csrf" value="(.*?)"', browser.open(f"{base}/login").read().decode())
        browser.open(f"{base}/login", urllib.parse.urlencode({"csrf": token, "password": password}).encode())
        family = psutil.Process(daemon.process.pid).children()
        console = max(family, key=psutil.Process.num_threads)
        daemon.wait_for(lambda: console.cpu_percent(2) < 1, "the console to read the quarantine", 600)
        heading("page", "first, ms", "median, ms", "the console's CPU, ms")
        for name, path in pages(config).items():
            times, cpu = [], sum(console.cpu_times()[:2])
            for repeat in range(REPEATS + 1):
                began = time.perf_counter()
                assert b"Sign in" not in browser.open(base + path).read()
                times.append(1000 * (time.perf_counter() - began))
                cpu = cpu if repeat else sum(console.cpu_times()[:2])
            cpu = 1000 * (sum(console.cpu_times()[:2]) - cpu) / REPEATS
            row(name, *(f"{each:.0f}" for each in (times[0], statistics.median(times[1:]), cpu)))
        for pause in () if store else (0, 2):
            time.sleep(IDLE_SECONDS)
            drop_from_cache(config.state / "store.sqlite")
            if pause:
                browser.open(f"{base}/history").read()
                time.sleep(pause)
            began = time.perf_counter()
            browser.open(f"{base}/history?subject=tenancy").read()
            name = f"A search with an empty cache, {pause} s after opening History"
            row(name, f"{1000 * (time.perf_counter() - began):.0f}", "", "")


if __name__ == "__main__":
    main()
