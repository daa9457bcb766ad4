"""Private instances of Debian's bogofilter and Rspamd, on loopback and with no network look-ups."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.servers import free_port

Judgement = tuple[float, bool]
"""A score, and whether the filter's default verdict is spam."""

# Every module that would look something up, or that needs more than one message to judge one.
_MODULES_OFF = """
antivirus arc asn bimi clickhouse dcc dkim dkim_signing dmarc elastic emails external_services fuzzy_check
greylist hfilter history_redis metadata_exporter metric_exporter mid multimap mx_check neural p0f
ratelimit rbl replies reputation rspamd_update spamtrap spf surbl url_redirector whitelist
""".split()  # noqa: SIM905


def wait_for(port: int) -> None:
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise SystemExit(f"nothing listens on port {port}")


@contextmanager
def running(command: list, log: Path) -> Iterator[subprocess.Popen]:
    with log.open("ab") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield process
        finally:
            process.terminate()


def write_files(folder: Path, raws: list[bytes]) -> list[Path]:
    folder.mkdir(parents=True)
    paths = [folder / f"{number:06}.eml" for number in range(len(raws))]
    for path, raw in zip(paths, raws, strict=True):
        path.write_bytes(raw)
    return paths


@dataclass(frozen=True)
class Bogofilter:
    folder: Path

    def run(self, flag: str, paths: list[Path]) -> list[str]:
        command = ["bogofilter", "-C", "-d", self.folder, "-b", flag]
        names = "".join(f"{path}\n" for path in paths)
        return subprocess.run(command, input=names, capture_output=True, text=True).stdout.splitlines()

    def learn(self, paths: list[Path], spam: bool) -> None:
        self.run("-s" if spam else "-n", paths)

    def judge(self, paths: list[Path]) -> list[Judgement]:
        # A body line that starts with "From " makes it judge the rest again; the first result counts.
        scores = dict(reversed([line.rsplit(" ", 1) for line in self.run("-TT", paths)]))
        return [(score, score >= 0.99) for path in paths for score in [float(scores[str(path)])]]


@dataclass(frozen=True)
class Rspamd:
    pids: list[int]
    scanner: int
    controller: int
    milter: int
    restart: Callable[..., None]
    """Starts Rspamd again, with the modules that are named switched on. Redis keeps what was learned."""

    def post(self, port: int, action: str, raw: bytes, headers: dict[str, str] | None = None) -> dict:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            connection.request("POST", action, raw, headers or {})
            return json.loads(connection.getresponse().read() or "{}")

    def learn(self, paths: list[Path], spam: bool) -> None:
        for path in paths:
            self.post(self.controller, "/learnspam" if spam else "/learnham", path.read_bytes())

    def judge(self, paths: list[Path]) -> list[Judgement]:
        replies = [self.post(self.scanner, "/checkv2", path.read_bytes()) for path in paths]
        return [
            (reply["score"], reply["action"] in ("add header", "rewrite subject", "reject"))
            for reply in replies
        ]


@contextmanager
def rspamd(workers: int = 1, nameserver: str = "") -> Iterator[Rspamd]:
    """Rspamd with Bayes in Redis and its local rules. With no `nameserver`, its look-ups fail at once."""
    redis, scanner, controller, milter, closed = (free_port() for _ in range(5))
    nameserver, patience = (nameserver, 1) if nameserver else (f"127.0.0.1:{closed}", 0.001)
    settings = {
        "redis.conf": f'servers = "127.0.0.1:{redis}";',
        "classifier-bayes.conf": 'backend = "redis";',
        "options.inc": f'dns {{ nameserver = ["{nameserver}"]; timeout = {patience}s; }}\n'
        "disable_monitoring = true;",
        # Stored mail is old through no fault of its own.
        "groups.conf": 'symbols { "DATE_IN_PAST" { weight = 0; } }',
        "logging.inc": 'type = "console";',
        "phishing.conf": "openphish_enabled = false; phishtank_enabled = false; exceptions {};",
        "mime_types.conf": 'file = ["$CONFDIR/maps.d/mime_types.inc"];',
        "worker-normal.inc": f'bind_socket = "127.0.0.1:{scanner}"; count = {workers};',
        "worker-controller.inc": f'bind_socket = "127.0.0.1:{controller}"; secure_ip = "127.0.0.1";',
        "worker-proxy.inc": f'bind_socket = "127.0.0.1:{milter}"; milter = yes; count = 1;\n'
        'upstream "local" { default = yes; self_scan = yes; }',
    }
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "override.d").mkdir()
        for name, text in settings.items():
            (folder / "override.d" / name).write_text(text + "\n")
        command = ["rspamd", "--no-fork", "-c", "/etc/rspamd/rspamd.conf"]
        command += [f"--var={name}={folder}" for name in ("LOCAL_CONFDIR", "DBDIR", "RUNDIR", "LOGDIR")]
        if os.geteuid() == 0:
            shutil.chown(folder, "_rspamd")
            command += ["-u", "_rspamd", "-g", "_rspamd"]
        database = [
            "redis-server",
            "--bind",
            "127.0.0.1",
            "--port",
            str(redis),
            "--save",
            "",
            "--dir",
            folder,
        ]
        pids = [stack.enter_context(running(database, folder / "redis.log")).pid]
        wait_for(redis)
        started = stack.enter_context(ExitStack())

        def restart(*modules: str) -> None:
            started.close()
            (folder / "log").unlink(missing_ok=True)
            for module in _MODULES_OFF:
                enabled = "true" if module in modules else "false"
                (folder / "override.d" / f"{module}.conf").write_text(f"enabled = {enabled};\n")
            pids[1:] = [started.enter_context(running(command, folder / "log")).pid]
            for port in (scanner, controller, milter):
                wait_for(port)
            _wait_for_compiled_rules(folder / "log")

        restart()
        yield Rspamd(pids, scanner, controller, milter, restart)


def _wait_for_compiled_rules(log: Path) -> None:
    """Rspamd is slower until its regular expressions are compiled."""
    for _ in range(1200):
        if b"hyperscan database of" in log.read_bytes():
            return
        time.sleep(0.1)
