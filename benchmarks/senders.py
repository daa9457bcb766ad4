"""The CPU time that judging the sender adds to a message, on an empty site and on a large one.

python -m benchmarks.senders [USERS]
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.tables import heading, row
from mailfilter import Envelope, Message
from mailfilter.adjust.adjustment import Case
from mailfilter.adjust.senders.judgement import judge_sender, sightings_of
from mailfilter.adjust.senders.known import senders_file
from mailfilter.adjust.senders.sightings import of_sent
from mailfilter.adjust.snapshots import Snapshots
from mailfilter.registry import Registry
from mailfilter.scoring.result import Result
from mailfilter.store import sightings
from tests.support.office import Office, letter, passing

CORRESPONDENTS = 50
MESSAGES = 1000


def correspondent(user, number):
    return f"Person{number} Of{user} <p{number}@{(user * 7919 + number * 104729) ** 2 % 16**8:08x}.example>"


def fill(office, users):
    for user in range(users):
        owner, found = f"u{user}@example.com", []
        for number in range(CORRESPONDENTS):
            sent = Message(f"To: {correspondent(user, number)}\nMessage-ID: <{user}.{number}@x>\n\n".encode())
            found += of_sent(sent, owner, [sent.addresses("to")[0].address])
        with office.database.write() as db:
            sightings.record(db, [(each, time.time()) for each in found])
    while office.known.copy_sightings():
        pass


def microseconds(office, users, *, known, checked):
    snapshots = Snapshots(office.config, Registry({}))
    snapshots.refresh()
    messages = [
        Message(letter(correspondent(number % users, number % CORRESPONDENTS + 1000 * (not known))))
        for number in range(MESSAGES)
    ]
    best = 1.0
    for _ in range(5):
        cases = []
        for number, message in enumerate(messages):
            envelope = Envelope(client="192.0.2.1", recipients=(f"u{number % users}@example.com",))
            facts = passing(message.sender.partition("@")[2]) if checked else {}
            cases.append(Case(message, envelope, facts, Result(0.5)))
        began = time.process_time()
        for case in cases:
            list(judge_sender(case, case.envelope.recipients[0], snapshots))
            sightings_of(case, condemned=False)
        best = min(best, (time.process_time() - began) / MESSAGES)
    return f"{best * 1e6:.0f}"


def main(users):
    with tempfile.TemporaryDirectory() as folder:
        default, large = Office(Path(folder, "a"), own_domains=[], own_people=[]), Office(Path(folder, "b"))
        fill(large, users)
        kinds = [{"known": known, "checked": checked} for checked in (False, True) for known in (False, True)]
        heading("µs", "stranger", "correspondent", "checked stranger", "checked correspondent")
        for name, office in ("default, empty", default), (f"{users:,} users", large):
            row(name, *(microseconds(office, users, **kind) for kind in kinds))
        size = sum(path.stat().st_size for path in senders_file(large.config.state).parent.iterdir())
        print(f"\nThe large site's copy takes {size >> 20} MB.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5000)
