"""What users' preferences cost at 5,000 users with 50 each.

python -m benchmarks.preferences
"""

import tempfile
import time
import timeit
from pathlib import Path

from benchmarks.tables import heading, row
from mailfilter.adjust.adjustment import Case
from mailfilter.adjust.personal import personal
from mailfilter.admin.preferences import set_preference
from mailfilter.api.envelope import Envelope
from mailfilter.config import Config
from mailfilter.mail.message import Message
from mailfilter.registry import Registry
from mailfilter.scoring.result import Result
from mailfilter.store.node import Node
from mailfilter.store.schema import moves

USERS, SENDERS = 5000, 50


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        config = Config(state=Path(folder))
        node = Node(config, Registry.load(config.plugins))
        move = {"identity": "1", "label": "spam", "bulk": True, "forged": False, "at": 0}
        rows = [
            move | {"mailbox": f"user{user}@example.com", "sender": f"news@mail.shop{sender}.example"}
            for user in range(USERS)
            for sender in range(SENDERS)
        ]
        with node.database.write() as db:
            db.execute(moves.insert(), rows)
        set_preference(node, "user1@example.com", "first.example", wanted=False)
        began = time.process_time()
        set_preference(node, "user2@example.com", "second.example", wanted=False)
        heading("What", "CPU time")
        row("Recording and publishing one change", f"{time.process_time() - began:.2f} s")
        snapshots = node.live()
    for what, shop in (("A message from a junked sender", 7), ("A message from another", SENDERS)):
        raw = f"From: news@mail.shop{shop}.example\nList-Id: <offers.shop.example>\n\nHello".encode()
        case = Case(Message(raw), Envelope(), {}, Result(0.2))
        timer = timeit.Timer(
            lambda case=case: list(personal(case, "user7+x@example.com", snapshots)), timer=time.process_time
        )
        row(what, f"{min(timer.repeat(5, 2000)) / 2000 * 1e6:.1f} µs")


if __name__ == "__main__":
    main()
