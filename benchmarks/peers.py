"""Private instances of Debian's bogofilter and Rspamd, on loopback and with no network look-ups."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.servers import free_port

Judgement = tuple[float, bool]
"""A score, and whether the filter's default verdict is spam."""

# Every module that would look something up, or that needs more than one message to judge one.
_MODULES_OFF = """
antivirus arc asn bimi clickhouse dcc dkim dkim_signing dmarc elastic emails external_services fuzzy_check
greylist history_redis metadata_exporter metric_exporter mid multimap mx_check neural p0f ratelimit rbl
replies reputation rspamd_update spamtrap spf surbl url_redirector whitelist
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

    def post(self, port: int, action: str, raw: bytes) -> dict:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            connection.request("POST", action, raw)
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
def rspamd(workers: int = 1) -> Iterator[Rspamd]:
    """Rspamd with Bayes in Redis and its local rules."""
    redis, scanner, controller, milter, nameserver = (free_port() for _ in range(5))
    settings = {f"{module}.conf": "enabled = false;" for module in _MODULES_OFF} | {
        "redis.conf": f'servers = "127.0.0.1:{redis}";',
        "classifier-bayes.conf": 'backend = "redis";',
        "options.inc": f'dns {{ nameserver = ["127.0.0.1:{nameserver}"]; timeout = 0.001s; }}\n'
        "disable_monitoring = true;",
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
        processes = [stack.enter_context(running(each, folder / "log")) for each in (database, command)]
        for port in (redis, scanner, controller, milter):
            wait_for(port)
        _wait_for_compiled_rules(folder / "log")
        yield Rspamd([process.pid for process in processes], scanner, controller, milter)


def _wait_for_compiled_rules(log: Path) -> None:
    """Rspamd is slower until its regular expressions are compiled."""
    for _ in range(1200):
        if b"hyperscan database of" in log.read_bytes():
            return
        time.sleep(0.1)
