"""Learning at scale, through a real daemon.

    python -m benchmarks.scale CORPUS [--examples 100000] [--burst 20000] [--store URL]

CORPUS has `ham/` and `spam/`. Its messages are multiplied by giving each copy its own Message-ID and words.
"""

import argparse
import random
import smtplib
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

import psutil

from mailfilter.api.progress import silent
from mailfilter.cli.storing import open_node
from mailfilter.config import load_config
from mailfilter.labels.reading import read_everything
from mailfilter.mailboxes import Mail, read_path
from tests.support.daemon import Daemon
from tests.support.hops import Hop
from tests.support.site import pitch

NO_TRAINING = "[learning]\nquiet_seconds = 100000\nretrain_seconds = 100000\n"


def multiplied(corpus: Path) -> Iterator[tuple[str, bytes]]:
    originals = [
        (label, mail.raw)
        for label in ("ham", "spam")
        for mail in read_path(corpus / label)
        if isinstance(mail, Mail)
    ]
    chance = random.Random(0)
    chance.shuffle(originals)
    for number in count():
        label, raw = originals[number % len(originals)]
        words = b" ".join(bytes(chance.choices(b"abcdefghiklmnoprstu", k=7)) for _ in range(8))
        yield (
            label,
            b"Message-ID: <%d@scale.example>\n" % number + raw.replace(b"\n\n", b"\n\n%s\n" % words, 1),
        )


def drop(daemon: Daemon, mail: Iterator[tuple[str, bytes]], number: int) -> None:
    for label, raw in islice(mail, number):
        (daemon.state / label / f"{time.time_ns()}.eml").write_bytes(raw)


def seconds_until(daemon: Daemon, condition: Callable[[], object]) -> float:
    started = time.monotonic()
    daemon.wait_for(lambda: condition() or time.sleep(0.1), seconds=900)
    return time.monotonic() - started


def learned_once(daemon: Daemon, before: int, number: int) -> float:
    took = seconds_until(daemon, lambda: daemon.metric("examples") >= before + number)
    assert (daemon.metric("examples"), daemon.metric("labels_total")) == (before + number, number)
    return took


def relay_for(client: smtplib.SMTP, seconds: float) -> Iterator[float]:
    """Milliseconds per message, at up to 50 messages a second."""
    raw, end = pitch(topic=99) * 10, time.monotonic() + seconds
    while (started := time.monotonic()) < end:
        client.sendmail("a@example.org", ["b@example.com"], raw)
        yield 1000 * (time.monotonic() - started)
        time.sleep(0.02)


def retraining(daemon: Daemon) -> None:
    """The trainer is paused for one second in three, so that both latencies see the same other load."""
    daemon.config_file.write_text("")
    daemon.reload()
    time.sleep(1)
    trainer = daemon.trainer()
    idle: list[float] = []
    busy: list[float] = []
    took = peak = cpu = 0
    with daemon.connect() as client, suppress(psutil.NoSuchProcess, FileNotFoundError, IndexError):
        while True:
            peak = int(Path(f"/proc/{trainer.pid}/status").read_text().split("VmHWM:")[1].split()[0])
            cpu = sum(trainer.cpu_times()[:2])
            trainer.suspend()
            idle += relay_for(client, 1)
            trainer.resume()
            busy += relay_for(client, 2)
            took += 2
    daemon.wait_for(lambda: daemon.metric("retrainings_total", result="published"))
    print(f"retraining: {took} s, {cpu:.0f} s of CPU, {peak / 1024:.0f} MB at most")
    for name, times in (("with the trainer paused", idle), ("while retraining", busy)):
        cuts = statistics.quantiles(times, n=100)
        print(f"relay latency {name}: p50 {cuts[49]:.2f} ms, p99 {cuts[98]:.2f} ms")


def correction(daemon: Daemon) -> float:
    def caught() -> bool:
        daemon.connect().sendmail("a@example.org", ["b@example.com"], pitch("Bob"))
        return daemon.events("message")[-1]["verdict"] == "spam"

    assert not caught()
    daemon.drop("spam", [pitch()])
    return seconds_until(daemon, caught)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--examples", type=int, default=100_000)
    parser.add_argument("--burst", type=int, default=20_000)
    parser.add_argument("--store", help="the URL of an empty PostgreSQL database")
    options = parser.parse_args()
    mail, burst = multiplied(options.corpus), options.burst
    with tempfile.TemporaryDirectory() as folder, Hop() as hop:
        flags = "--next-hop", hop.url, *(("--store", options.store) if options.store else ())
        with Daemon(Path(folder), *flags, config=NO_TRAINING) as daemon:
            daemon.wait_for(lambda: daemon.metric("store_up"))
            learner = psutil.Process(daemon.health()["learner"])
            learner.suspend()  # so that the kernel's queue overflows
            drop(daemon, mail, burst)
            learner.resume()
            print(f"{burst:,} files at once: each learned once, in {learned_once(daemon, 0, burst):.1f} s")
        drop(daemon, mail, rest := options.examples - burst)
        with daemon:
            print(f"{rest:,} files while stopped: each once, in {learned_once(daemon, burst, rest):.1f} s")
            assert daemon.run("train").returncode == 0
            node = open_node(
                load_config(daemon.config_file, {"state": daemon.state, "store.url": options.store})
            )
            started, cpu = time.monotonic(), time.process_time()
            read_everything(node, silent)
            print(f"a rescan: {time.monotonic() - started:.2f} s, {time.process_time() - cpu:.2f} s of CPU")
            print(f"from a file to its correction: {correction(daemon):.2f} s")
            memory = psutil.Process(daemon.health()["learner"]).memory_full_info().pss
            print(f"the learner: {memory / 2**20:.0f} MB PSS")
            retraining(daemon)
            sizes = {
                path.name: path.stat().st_size >> 20
                for path in (daemon.state / "store.sqlite", daemon.state / "published/model")
                if path.exists()
            }
            print("MB on disk:", sizes)


if __name__ == "__main__":
    main()
