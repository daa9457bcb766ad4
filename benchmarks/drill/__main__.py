"""Runs the drill, prints its figures as JSON, and exits 1 if a promise was broken."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.drill.faults import Faults
from benchmarks.drill.hop import TIME_LIMIT, Hop
from benchmarks.drill.senders import LARGE_EVERY, Senders
from tests.support.daemon import Daemon

PRIVATE_MOUNTS = ("unshare", "--user", "--map-root-user", "--mount")
CONFIG = f"""
[limits]
next_hop_seconds = {TIME_LIMIT}
[learning]
quiet_seconds = 0.2
"""
TOLERANCE = 0.10
SENDERS = 8
HISTORY_BYTES = 600
"""The disk has this much more room for each message."""


def plan(rounds):
    """Killing a process hides its leaks, so the second half of the mail meets one set of them."""
    harsh = ["kill_supervisor", "kill_trainer", "kill_learner", "fill_disk", "reload", "kill_worker"]
    return harsh * rounds, ["break_next_hop", "retrain"] * rounds


def footprint(daemon, hop):
    """Resident megabytes and open files of the whole daemon at rest."""
    hop.drop_connections()
    daemon.wait_for(lambda: daemon.metric("open_connections") == 0, "the connections to close")
    daemon.wait_for(lambda: daemon.metric("learning_pass_timestamp_seconds"), "the learner to settle")

    def at_rest():
        family = daemon.family()
        return family if len(family) == 4 else None  # with two workers and the learner

    family = daemon.wait_for(at_rest, "the trainer to end")
    return {
        "megabytes": round(sum(each.memory_info().rss for each in family) / 1e6, 1),
        "open_files": sum(each.num_fds() for each in family),
    }


def drill(daemon, hop, messages, rounds):
    senders = Senders(daemon, SENDERS)
    faults = Faults(daemon, hop, senders)

    def send_up_to(count):
        senders.allowed = max(count, senders.allowed)
        while len(senders.accepted) < count:
            faults.mail_flows()

    daemon.teach()
    daemon.reload()  # a learner that created the store is larger, which would hide growth
    senders.start()
    send_up_to(2 * LARGE_EVERY)
    senders.finish()
    before, began = footprint(daemon, hop), time.monotonic()
    senders.start()
    for half, names in enumerate(plan(rounds)):
        for step, name in enumerate(names, 1):
            goal = int(messages * (half + step / len(names)) / 2)
            print(f"{len(senders.accepted):>7} sent: {name}", file=sys.stderr)
            senders.allowed = max(goal, senders.allowed)
            faults.mail_flows()
            getattr(faults, name)()
            send_up_to(goal)
    senders.finish()
    return {
        "answered_250": len(senders.accepted),
        "lost": len(senders.accepted - hop.intact.keys()),
        "damaged": hop.damaged,
        "our_5xx": senders.our_refusals,
        "duplicates": hop.intact.total() - len(hop.intact),
        "retried_after": senders.setbacks,
        "faults": Counter(name for names in plan(rounds) for name in names),
        "before": before,
        "after": footprint(daemon, hop),
        "seconds": round(time.monotonic() - began),
    }


def broken_promises(report):
    broken = [key for key in ("lost", "damaged", "our_5xx") if report[key]]
    return broken + [
        key
        for key, start in report["before"].items()
        if abs(report["after"][key] - start) > TOLERANCE * start
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000, help="send at least this many")
    parser.add_argument("--rounds", type=int, default=5, help="commit each fault this often")
    options = parser.parse_args()
    if not os.environ.get("DRILL_HAS_PRIVATE_MOUNTS"):  # the disk that gets filled is a small one of our own
        os.environ["DRILL_HAS_PRIVATE_MOUNTS"] = "1"
        os.execvp("unshare", [*PRIVATE_MOUNTS, sys.executable, "-m", "benchmarks.drill", *sys.argv[1:]])
    with tempfile.TemporaryDirectory(prefix="drill-") as folder, Hop() as hop:
        daemon = Daemon(Path(folder), "--next-hop", hop.url, config=CONFIG)
        daemon.state.mkdir()
        size = (64 << 20) + HISTORY_BYTES * options.messages
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "drill", daemon.state], check=True
        )
        try:
            with daemon:
                report = drill(daemon, hop, options.messages, options.rounds)
        finally:
            subprocess.run(["umount", "--lazy", daemon.state], check=True)
    report["broken"] = broken_promises(report)
    print(json.dumps(report, indent=2))
    sys.exit(bool(report["broken"]))


if __name__ == "__main__":
    main()
