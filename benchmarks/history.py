"""How long history takes to write and to search, at a million records.

python -m benchmarks.history [--records N] [--store URL]

The records are made up, and spread over 29 days. Give `--store` only a PostgreSQL database that is empty.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from benchmarks.tables import heading, row
from mailfilter.admin import history as admin
from mailfilter.config import load_config
from mailfilter.durations import DAY
from mailfilter.store import history
from mailfilter.store.database import Database, batches
from mailfilter.store.record import Query, Record

WORDS = "invoice meeting your order has shipped weekly report reminder account update offer notes".split()  # noqa: SIM905
SEARCHES = {
    "--queue-id 4B0000002A": Query(queue_id="4B0000002A"),
    "--to user7@example.com": Query(recipient="user7@example.com"),
    "--from nobody.example": Query(sender="nobody.example"),
    "--subject nowhere": Query(subject="nowhere"),
}


def made_up(count: int) -> Iterator[Record]:
    chance, start = random.Random(0), time.time() - 29 * DAY
    for number in range(count):
        author = f"sender{chance.randrange(50_000)}@host{chance.randrange(9000)}.example"
        yield Record(
            f"{chance.getrandbits(64):016x}",
            start + number / count * 29 * DAY,
            *chance.choice([("ham", "deliver"), ("ham", "deliver"), ("spam", "tag")]),
            reason="vote",
            outcome="passed",
            frontend="milter",
            queue_id=f"4B{number:08X}",
            client="192.0.2.7",
            sender=author,
            recipients=(f"user{chance.randrange(5000)}@example.com",),
            author=author,
            subject=" ".join(chance.choices(WORDS, k=6)),
            message_id=f"<{number}.{author}>",
            votes={name: chance.random() for name in ("letters", "words", "both")},
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--store")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as state:
        config = load_config(None, {"state": state, "store.url": given.store})
        database, writing = Database(config), 0.0
        for batch in batches(made_up(given.records), 1000):
            began = time.process_time()
            with database.write() as db:
                history.add(db, batch)
            writing += time.process_time() - began
        print(f"Writing takes {writing / given.records * 1e6:.0f} µs of CPU for each record.\n")
        heading("search", "a page of 50", "the whole command")
        for options, query in SEARCHES.items():
            began = time.perf_counter()
            admin.search(config, database, query, 50)
            paged = time.perf_counter()
            command = [sys.executable, "-m", "mailfilter", "history", *options.split(), "--state", state]
            subprocess.run(
                [*command, *(["--store", given.store] if given.store else [])],
                capture_output=True,
                check=True,
            )
            row(options, f"{(paged - began) * 1e3:.0f} ms", f"{(time.perf_counter() - paged) * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
