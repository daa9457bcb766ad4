"""CPU, throughput, latency and memory beside Rspamd and bogofilter, on the same mail with the same clients.

python -m benchmarks.speed CORPORA

CORPORA holds spamassassin/ and recent-spam/. Needs Debian's rspamd, redis-server, bogofilter and postfix.
"""

import argparse
import os
import resource
import socket
import statistics
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks import crowds, load, peers
from benchmarks.protocols import Corpus, read_corpus
from benchmarks.tables import heading, row
from benchmarks.tricks import PLAIN, rewrite
from mailfilter import Message
from tests.support.clients import crlf
from tests.support.daemon import ANY_PORT, Daemon
from tests.support.servers import free_port

ROUNDS = 3
_TO_CYRILLIC = str.maketrans(string.ascii_lowercase, "абцдефгхийклмнопярстужвьыз")


def spent(work: Callable[[], object]) -> tuple[float, float]:
    """The CPU seconds of the child processes that `work` runs, and the time from start to end."""
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    work()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, time.perf_counter() - started


def run(command: list, stdin: bytes = b"") -> None:
    subprocess.run(list(map(str, command)), input=stdin, stdout=subprocess.DEVNULL, check=True)


def typical(*measurements: Callable[[], object], rounds: int = ROUNDS) -> list:
    """The median of each. They take turns, so that a busy moment falls on all alike."""
    results = [[measure() for measure in measurements] for _ in range(rounds)]
    return [statistics.median_low(column) for column in zip(*results, strict=True)]


def compare(what: str, ours: float, theirs: float, unit: str, peer: str) -> None:
    row(what, f"{ours:,.3g} {unit}", f"{theirs:,.3g} {unit} ({peer})", f"{theirs / ours:.2f}×")


@contextmanager
def next_hop(scratch: Path) -> Iterator[str]:
    port = free_port()
    user = ["-u", "nobody"] if os.geteuid() == 0 else []
    with peers.running(["/usr/sbin/smtp-sink", *user, f"127.0.0.1:{port}", "100"], scratch / "sink.log"):
        peers.wait_for(port)
        yield f"smtp://127.0.0.1:{port}"


def inputs(corpus: Corpus, recent: Corpus) -> dict[str, list[bytes]]:
    some = corpus.raws[::6]
    kinds = {
        "SpamAssassin": corpus.raws[::2],
        "recent-spam": recent.raws * 5,
        "Cyrillic": [rewrite(raw, PLAIN + Message(raw).text.lower().translate(_TO_CYRILLIC)) for raw in some],
        "ten times the text": [rewrite(raw, PLAIN + Message(raw).text * 10) for raw in some],
    }
    return {name: list(map(crlf, raws)) for name, raws in kinds.items()}


def serving(daemon: Daemon, rspamd: peers.Rspamd, mail: dict[str, list[bytes]]) -> None:
    def ours(client: load.Client, listener: str, raws: list[bytes]) -> Callable[[], load.Cost]:
        return partial(load.measure, client, daemon.addresses[listener].port, [daemon.process.pid], raws)

    heading("interface", "mail", "mailfilter: CPU; rate; p50, p99", "Rspamd", "per CPU second")
    for name, raws in mail.items():
        scan = partial(load.measure, load.spamd, rspamd.scanner, rspamd.pids, raws)
        contests = {"spamd": (ours(load.spamd, "spamd", raws), scan)}
        if name == "SpamAssassin":
            contests |= {
                "milter": (
                    ours(load.milter, "milter", raws),
                    partial(load.measure, load.milter, rspamd.milter, rspamd.pids, raws),
                ),
                "SMTP relay, reused connections": (ours(load.smtp_reused, "smtp", raws), scan),
                "SMTP relay, a connection each": (ours(load.smtp_each, "smtp", raws), scan),
            }
        for interface, contest in contests.items():
            mine, theirs = typical(*contest)
            row(interface, name, mine, theirs, f"{theirs.cpu / mine.cpu:.1f}×")


def second_worker(daemon: Daemon, raws: list[bytes]) -> None:
    """The clients need the same cores, so the mail should be costly to scan and cheap to send."""

    def seconds(workers: int) -> float:
        daemon.flags += ["--workers", str(workers)]
        with daemon:
            port = daemon.addresses["spamd"].port
            return 1 / max(load.measure(load.spamd, port, [], raws, 8).rate for _ in range(ROUNDS))

    one, two = seconds(1), seconds(2)
    compare("time per message, two workers", two * 1e6, one * 1e6, "µs", "one worker")


def large_message(daemon: Daemon, unscored: Daemon) -> None:
    raws = [crowds.message(10).removesuffix(b".\r\n")] * 40

    def relay(each: Daemon) -> float:
        return load.measure(load.smtp_reused, each.addresses["smtp"].port, [each.process.pid], raws, 1).cpu

    scored, plain, copied = typical(
        partial(relay, daemon), partial(relay, unscored), partial(socket_copy, raws)
    )
    compare("a 10 MB message relayed", scored * 1e3, plain * 1e3, "ms", "with no model")
    compare("a 10 MB message relayed", scored * 1e3, copied * 1e3, "ms", "a socket copy")


def socket_copy(raws: list[bytes]) -> float:
    """The CPU seconds per message of a thread that passes bytes from one TCP connection to another."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        ends = [
            end
            for _ in range(2)
            for end in (socket.create_connection(server.getsockname()), server.accept()[0])
        ]

    def pump(source: socket.socket, write: Callable[[memoryview], object]) -> float:
        buffer, left, started = memoryview(bytearray(1 << 18)), sum(map(len, raws)), time.thread_time()
        while left:
            left -= (size := source.recv_into(buffer))
            write(buffer[:size])
        return time.thread_time() - started

    with ends[0], ends[1], ends[2], ends[3], ThreadPoolExecutor(2) as pool:
        copying = pool.submit(pump, ends[1], ends[2].sendall)
        pool.submit(pump, ends[3], len)
        for raw in raws:
            ends[0].sendall(raw)
        return copying.result() / len(raws)


def commands(daemon: Daemon, corpus: Corpus, folders: dict[bool, list[Path]], scratch: Path) -> None:
    bogofilter = peers.Bogofilter(scratch)
    for spam, paths in folders.items():
        bogofilter.learn(paths, spam)
    many = peers.write_files(scratch / "many", (corpus.raws * 4)[:20_000])
    classify = partial(run, daemon.command("classify", str(scratch / "many")))
    mine, theirs = typical(partial(spent, classify), partial(spent, partial(bogofilter.run, "-TT", many)))
    compare("`classify`, 20,000 files", mine[0], theirs[0], "s", "bogofilter")
    for words in (("classify", "-"), ("learn", "--ham", "-"), ("status",), ("explain", "-")):
        works = (
            partial(run, daemon.command(*words), corpus.raws[0]),
            partial(run, [sys.executable, "-c", "import numpy"]),
        )
        mine, theirs = typical(*(lambda work=work: spent(work)[1] for work in works), rounds=9)
        compare(f"`{' '.join(words)}`, start to end", mine * 1e3, theirs * 1e3, "ms", "import numpy")
    places = "--ham", str(daemon.state / "ham"), "--spam", str(daemon.state / "spam")
    cpu, elapsed = spent(partial(run, daemon.command("evaluate", *places)))
    row("`evaluate`, 6,046 files", f"{cpu:.0f} s; {elapsed:.0f} s from start to end", "", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    corpora = parser.parse_args().corpora
    corpus = read_corpus(corpora / "spamassassin")
    mail = inputs(corpus, read_corpus(corpora / "recent-spam"))
    with (
        tempfile.TemporaryDirectory() as name,
        next_hop(scratch := Path(name)) as hop,
        peers.rspamd(2) as rspamd,
    ):
        flags = "--next-hop", hop, "--spamd", ANY_PORT, "--milter", ANY_PORT
        daemon = Daemon(scratch / "daemon", *flags)
        folders = {
            spam: peers.write_files(daemon.state / label, [corpus.raws[each] for each in corpus.rows(spam)])
            for label, spam in (("ham", False), ("spam", True))
        }
        training, _ = spent(partial(run, daemon.command("train")))
        before = load.cpu_seconds(rspamd.pids)
        for spam, paths in folders.items():
            rspamd.learn(paths, spam)
        learning = load.cpu_seconds(rspamd.pids) - before
        with daemon, Daemon(scratch / "unscored", *flags) as unscored:
            serving(daemon, rspamd, mail)
            heading("job", "mailfilter", "beside", "theirs / ours")
            compare("`train`, 6,046 files", training, learning, "s", "Rspamd")
            large_message(daemon, unscored)
        with daemon:
            load.measure(load.smtp_reused, daemon.addresses["smtp"].port, [], mail["SpamAssassin"])
            memory = load.megabytes([daemon.process.pid])
            compare(
                "memory (PSS), two workers", memory, load.megabytes(rspamd.pids), "MB", "Rspamd and Redis"
            )
        second_worker(daemon, [raw for raw in mail["SpamAssassin"] if Message(raw).html] * 4)
        commands(daemon, corpus, folders, scratch)


if __name__ == "__main__":
    main()
