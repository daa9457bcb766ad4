"""A real `mailfilter serve` that keeps to one folder and to free loopback ports."""

import http.client
import json
import smtplib
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self, TypeVar

from mailfilter.api.errors import MailfilterError
from mailfilter.config.serving import Address

T = TypeVar("T")
ANY_PORT = "127.0.0.1:0"
PATIENCE = 60.0


class PrivateDaemon:
    """Its config, state, log and Maildir next hop are all in `folder`. Later `flags` override ours."""

    def __init__(self, folder: Path, *flags: str, config: str = "") -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.state, self.maildir = folder / "state", folder / "delivered"
        self.config_file, self.log_file = folder / "mailfilter.toml", folder / "log"
        self.config_file.write_text(config)
        self.flags = [*self._default_flags(), *flags]
        self.addresses: dict[str, Address] = {}

    def _default_flags(self) -> Sequence[str]:
        hop = f"maildir:{self.maildir}"
        return "--listen", ANY_PORT, "--metrics", ANY_PORT, "--next-hop", hop, "--workers", "2"

    def command(self, *arguments: str) -> list[str]:
        """A mailfilter command line that has this daemon's config and state."""
        where = "--config", str(self.config_file), "--state", str(self.state)
        return [sys.executable, "-P", "-m", "mailfilter", *arguments, *where]

    def start(self, **popen: Any) -> Self:
        with self.log_file.open("ab") as log:
            command = self.command("serve", *self.flags)
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **popen
            )
        try:
            ready = self.wait_for(lambda: self.events("ready", pid=self.process.pid), "the daemon to start")[
                0
            ]
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise
        listeners = ("smtp", "milter", "spamd", "rspamd", "web", "metrics")
        self.addresses = {name: Address(ready[name]) for name in listeners if name in ready}
        return self

    def stop(self) -> int:
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wait_for(
        self, condition: Callable[[], T | None], what: str = "a condition", seconds: float = PATIENCE
    ) -> T:
        """The condition's first true value. If the daemon ends or time runs out, the error quotes the log."""
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                lines = self.log_file.read_text(errors="replace").splitlines()
                tail = [line for line in lines if '"event":"message"' not in line][-5:]
                raise MailfilterError(f"gave up waiting for {what}; the log ends: {' '.join(tail)}")
            time.sleep(0.02)
        return value

    def events(self, event: str, **fields: object) -> list[dict[str, Any]]:
        """The log's entries for `event` that have these fields."""
        *lines, _unfinished = self.log_file.read_bytes().split(b"\n")
        marker = f'"event":{json.dumps(event)}'.encode()
        entries = (json.loads(line) for line in lines if marker in line)
        return [entry for entry in entries if fields.items() <= entry.items()]

    def get(self, path: str) -> tuple[int, str]:
        """The status and body of a page on the metrics port."""
        address = self.addresses["metrics"]
        with closing(http.client.HTTPConnection(address.host, address.port, timeout=PATIENCE)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def health(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self.get("/healthz")[1])
        return report

    def connect(self) -> smtplib.SMTP:
        address = self.addresses["smtp"]
        return smtplib.SMTP(address.host, address.port, local_hostname="client.example", timeout=PATIENCE)

    def drop(self, label: str, messages: Iterable[bytes]) -> None:
        """Put messages into the watched folder `ham` or `spam`, as a person would."""
        folder = self.state / label
        folder.mkdir(parents=True, exist_ok=True)
        for raw in messages:
            (folder / f"{time.time_ns()}.eml").write_bytes(raw)

    def deliver(self, raw: bytes, recipient: str = "you@example.org") -> bytes:
        """Send a message over SMTP, and return it as it arrived in the Maildir."""
        before = set(self.maildir.glob("new/*"))
        with self.connect() as client:
            client.sendmail("sender@example.net", [recipient], raw)
        (arrived,) = set(self.maildir.glob("new/*")) - before
        return arrived.read_bytes()
