"""CPU, throughput, latency and memory beside Rspamd and bogofilter, on the same mail with the same clients.

python -m benchmarks.speed CORPORA [--only JOB...]

CORPORA holds spamassassin/, household/ and lists/. speed.md has the method, and the packages that it needs.
"""

import argparse
import os
import re
import resource
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path

from benchmarks import checks, crowds, load, peers
from benchmarks.crafted import crafted
from benchmarks.protocols import read_corpus
from benchmarks.reading import best_times
from benchmarks.tables import heading, row
from mailfilter.cli.scanning import open_pipeline
from mailfilter.config import load_config
from tests.support.clients import crlf
from tests.support.daemon import ANY_PORT, Daemon
from tests.support.dns import Dns
from tests.support.servers import free_port

ROUNDS = 3
HISTORY_SECONDS = 1.3
"""The learner has stored a message's history this long after its reply."""
_FROM = re.compile(rb"^From:.*(?:\n[ \t].*)*\n", re.I | re.M)
_PASSES = {"spf:pass": "R_SPF_ALLOW", "dkim:pass": "R_DKIM_ALLOW", "dmarc:pass": "DMARC_POLICY_ALLOW"}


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
    row(what, f"{ours:,.4g} {unit}", f"{theirs:,.4g} {unit} ({peer})", f"{theirs / ours:.2f}×")


@contextmanager
def next_hop(scratch: Path) -> Iterator[str]:
    port = free_port()
    user = ["-u", "nobody"] if os.geteuid() == 0 else []
    with peers.running(["/usr/sbin/smtp-sink", *user, f"127.0.0.1:{port}", "100"], scratch / "sink.log"):
        peers.wait_for(port)
        yield f"smtp://127.0.0.1:{port}"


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


class Site:
    """The filters, each taught the SpamAssassin corpus when a job first asks for it."""

    def __init__(self, corpora: Path, stack: ExitStack) -> None:
        self._stack = stack
        self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.corpus = corpus = read_corpus(corpora / "spamassassin")
        household, lists = (read_corpus(corpora / name).raws for name in ("household", "lists"))
        kinds = {"SpamAssassin": corpus.raws[::3], "household": household, "lists": lists}
        kinds["warm-up"] = corpus.raws[1::12]
        self.mail = {name: list(map(crlf, raws)) for name, raws in kinds.items()}
        self.dns = stack.enter_context(Dns()).start(checks.RECORDS)
        hop = stack.enter_context(next_hop(self.scratch))
        self.flags = "--next-hop", hop, "--spamd", ANY_PORT, "--milter", ANY_PORT
        self.daemon = Daemon(self.scratch / "daemon", *self.flags)
        self.folders = {
            spam: peers.write_files(self.daemon.state / label, [corpus.raws[at] for at in corpus.rows(spam)])
            for label, spam in (("ham", False), ("spam", True))
        }
        self.training, _ = spent(partial(run, self.daemon.command("train")))

    @cached_property
    def rspamd(self) -> peers.Rspamd:
        rspamd = self._stack.enter_context(peers.rspamd(2, self.dns.address))
        before = load.cpu_seconds(rspamd.pids)
        for spam, paths in self.folders.items():
            rspamd.learn(paths, spam)
        self.learning = load.cpu_seconds(rspamd.pids) - before
        rspamd.restart()  # on its first start it keeps the memory in which it compiled its rules
        return rspamd

    def first_sight(self, client: load.Client, raws: list[bytes], warm_up: list[bytes]) -> load.Cost:
        """The cost to new workers, warmed on other mail, so that no cache knows a message from before."""
        daemon, port = self.daemon, self.daemon.addresses[client.__name__.partition("_")[0]].port
        old = set(daemon.health()["workers"])
        for pid in old:
            os.kill(pid, signal.SIGTERM)
        daemon.wait_for(lambda: len(set(daemon.health()["workers"]) - old) == len(old), "new workers")
        load.measure(client, port, [], warm_up, linger=HISTORY_SECONDS)
        return load.measure(client, port, [daemon.process.pid], raws, linger=HISTORY_SECONDS)

    def contest(self, mail: str, *clients: load.Client, warm_up: str = "warm-up") -> None:
        """A row for each client. Rspamd is no relay, so its scan alone stands beside ours."""
        raws, rspamd = self.mail[mail], self.rspamd
        peer = (load.milter, rspamd.milter) if load.milter in clients else (load.spamd, rspamd.scanner)
        theirs, *ours = typical(
            partial(load.measure, *peer, rspamd.pids, raws),
            *(partial(self.first_sight, client, raws, self.mail[warm_up]) for client in clients),
        )
        for client, mine in zip(clients, ours, strict=True):
            row(client.__name__, mail, mine, theirs, f"{theirs.cpu / mine.cpu:.1f}×")


def serving(site: Site) -> None:
    with site.daemon:
        site.contest("SpamAssassin", load.spamd, load.smtp_reused, load.smtp_each)
        site.contest("SpamAssassin", load.milter)
        site.contest("household", load.spamd, load.smtp_each)
        site.contest("lists", load.spamd, load.smtp_each)


def signed(site: Site) -> None:
    """Each message gets an author in the signing domain, and must pass all three checks in both filters."""
    for name in ("SpamAssassin", "household", "warm-up"):
        raws = [_FROM.sub(b"", raw) for raw in site.mail[name]]
        raws = [checks.RSA.sign(b"From: <u%d@example.org>\r\n%b" % each) for each in enumerate(raws)]
        site.mail[f"{name}, signed"] = raws
    rspamd, daemon = site.rspamd, site.daemon
    rspamd.restart("spf", "dkim", "dmarc")
    envelope = {"IP": load.CLIENT, "From": "a@example.org"}
    symbols = rspamd.post(rspamd.scanner, "/checkv2", raws[0], envelope)["symbols"]
    load.expect(symbols.keys() >= {*_PASSES.values()}, symbols)
    daemon.config_file.write_text(f'[dns]\nresolvers = ["{site.dns.address}"]')
    with daemon:
        site.contest("SpamAssassin, signed", load.milter, warm_up="warm-up, signed")
        site.contest("household, signed", load.milter, warm_up="warm-up, signed")
        passes = [daemon.metric("facts_total", fact=fact) for fact in _PASSES]
        load.expect(min(passes) > 0.95 * daemon.metric("messages_total"), passes)
    daemon.config_file.write_text("")
    rspamd.restart()


def train(site: Site) -> None:
    _ = site.rspamd
    compare("`train`, 6,046 files", site.training, site.learning, "s", "Rspamd")


def memory(site: Site) -> None:
    raws, rspamd = site.mail["SpamAssassin"] + site.mail["household"] * 3, site.rspamd
    rspamd.restart()
    load.measure(load.spamd, rspamd.scanner, [], raws)
    with site.daemon as daemon:
        load.measure(load.smtp_each, daemon.addresses["smtp"].port, [], raws, linger=HISTORY_SECONDS)
        ours = load.megabytes([daemon.process.pid])
    compare("memory (PSS), two workers", ours, load.megabytes(rspamd.pids), "MB", "Rspamd and Redis")


def classify(site: Site) -> None:
    bogofilter, folder = peers.Bogofilter(site.scratch), site.scratch / "many"
    for spam, paths in site.folders.items():
        bogofilter.learn(paths, spam)
    many = peers.write_files(folder, (site.corpus.raws * 4)[:20_000])
    works = [partial(run, site.daemon.command("classify", str(folder), "--jobs", jobs)) for jobs in "12"]
    one, two, theirs = typical(
        *(partial(spent, each) for each in [*works, partial(bogofilter.run, "-TT", many)])
    )
    compare("`classify`, 20,000 files, CPU", one[0], theirs[0], "s", "bogofilter")
    compare("`classify --jobs 2`, start to end", two[1], theirs[1], "s", "bogofilter")


def hostile(site: Site) -> None:
    pipeline = open_pipeline(load_config(None, {"state": str(site.daemon.state)}))
    seconds, name = max((best_times(pipeline.judge_stored, [raw], 2)[0], name) for name, raw in crafted())
    row(f"the worst crafted message ({name})", f"{seconds * 1e3:.0f} ms", "", "")


def large(site: Site) -> None:
    raws = [crowds.message(10).removesuffix(b".\r\n")] * 40

    def relay(each: Daemon) -> float:
        return load.measure(load.smtp_reused, each.addresses["smtp"].port, [each.process.pid], raws, 1).cpu

    with site.daemon as daemon, Daemon(site.scratch / "unscored", *site.flags) as unscored:
        scored, plain, copied = typical(
            partial(relay, daemon), partial(relay, unscored), partial(socket_copy, raws)
        )
    compare("a 10 MB message relayed", scored * 1e3, plain * 1e3, "ms", "with no model")
    compare("a 10 MB message relayed", scored * 1e3, copied * 1e3, "ms", "a socket copy")


def workers(site: Site) -> None:
    """The clients need the same cores, so the mail should be costly to scan and cheap to send."""

    def seconds(count: int) -> float:
        site.daemon.flags += ["--workers", str(count)]
        with site.daemon as daemon:
            port, raws = daemon.addresses["smtp"].port, site.mail["household"] * 3
            return 1 / max(load.measure(load.smtp_reused, port, [], raws).rate for _ in range(ROUNDS))

    one, two = seconds(1), seconds(2)
    compare("time per household message, two workers", two * 1e3, one * 1e3, "ms", "one worker")


def commands(site: Site) -> None:
    for words in (("classify", "-"), ("learn", "--ham", "-"), ("status",), ("explain", "-")):
        works = (
            partial(run, site.daemon.command(*words), site.corpus.raws[0]),
            partial(run, [sys.executable, "-c", "import numpy"]),
        )
        mine, theirs = typical(*(lambda work=work: spent(work)[1] for work in works), rounds=5)
        compare(f"`{' '.join(words)}`, start to end", mine * 1e3, theirs * 1e3, "ms", "import numpy")


TABLES = {
    ("client", "mail", "mailfilter: CPU; rate; p50, p99", "Rspamd", "per CPU second"): (serving, signed),
    ("job", "mailfilter", "beside", "theirs / ours"): (
        train,
        memory,
        classify,
        hostile,
        large,
        workers,
        commands,
    ),
}


def main() -> None:
    names = [job.__name__ for jobs in TABLES.values() for job in jobs]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        site = Site(arguments.corpora, stack)
        for columns, jobs in TABLES.items():
            if chosen := [job for job in jobs if job.__name__ in arguments.only]:
                heading(*columns)
            for job in chosen:
                job(site)


if __name__ == "__main__":
    main()
