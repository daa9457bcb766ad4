"""The real front ends and policy on free ports, in a thread, with a scan that the message itself scripts."""

import asyncio
import socket
import subprocess
import threading

import tomli_w
import uvloop

from mailfilter import frontends
from mailfilter.adjust.snapshots import Snapshots
from mailfilter.api.verdict import VerdictReason
from mailfilter.config import load_config
from mailfilter.pipeline.parts import Parts
from mailfilter.pipeline.stages import Pipeline
from mailfilter.registry import Registry
from mailfilter.scoring.calls import direct
from mailfilter.scoring.result import Result

HAM, UNSURE, SPAM, CERTAIN = 0.01, 0.7, 0.95, 0.9999


def mail(score=HAM, headers=b"", body=b"Hello.\r\n", subject=b"Subject: Greetings\r\n"):
    """A message that `scripted_scan` gives `score`; None for unscanned."""
    scored = b"" if score is None else b"X-Score: %r\r\n" % score
    return headers + b"From: Ann <ann@example.org>\r\n" + subject + scored + b"\r\n" + body


def scripted_scan(message):
    if not message.header("x-score"):
        return Result.unscanned(VerdictReason.NO_MODEL)
    score = float(message.header("x-score"))
    return Result(score, {"one": score, "two": None}, "v1", threshold=0.9, reject_floor=0.99)


class ScriptedParts(Parts):
    """`scan` stands in for the members' vote, and `facts` for what checks would find."""

    def __init__(self, config, scan=scripted_scan, facts=None):
        super().__init__(Snapshots(config, Registry({})), direct)
        self._scan, self._facts = scan, facts

    async def check(self, message, envelope):
        return await super().check(message, envelope) if self._facts is None else (self._facts, {})

    async def score(self, message, wanted):
        return self._scan(message)


def write_config(folder, **sections):
    (folder / "state").mkdir(parents=True, exist_ok=True)
    path = folder / "mailfilter.toml"
    path.write_text(tomli_w.dumps({"state": "state", **sections}))
    return path


def make_certificate(folder, name):
    """A self-signed certificate for localhost, and its key."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    subprocess.run(
        [*command.split(), *names, "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    return certificate, key


class Filter:
    """`smtp`, `milter`, `spamd` and `rspamd` are addresses to connect to."""

    def __init__(self, folder, scan=scripted_scan, unix=False, **sections):
        self.config_file = write_config(folder, **sections)
        self.config = load_config(self.config_file)
        frontends.check(self.config)
        self.outcomes, self.lessons, self.faults = [], [], []
        sockets = {
            name: socket.create_server(str(folder / name), family=socket.AF_UNIX)
            if unix
            else socket.create_server(("127.0.0.1", 0))
            for name in ("smtp", "milter", "spamd", "rspamd")
        }
        self.smtp, self.milter, self.spamd, self.rspamd = (
            listener.getsockname() for listener in sockets.values()
        )
        self._loop = uvloop.new_event_loop()
        self._loop.set_exception_handler(lambda _, context: self.faults.append(context))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        pipeline = Pipeline(ScriptedParts(self.config, scan), self.outcomes.append)
        started = frontends.start(self.config, sockets, pipeline, self._learn)
        self._running = asyncio.run_coroutine_threadsafe(started, self._loop).result()
        self._drained = None

    def _learn(self, raw, label, source):
        self.lessons.append((bytes(raw), label, source))

    def share_connections(self, handover):
        self._loop.call_soon_threadsafe(self._running.share_connections, handover)

    def drain(self):
        self._drained = self._drained or asyncio.run_coroutine_threadsafe(self._running.drain(), self._loop)
        return self._drained

    def close(self):
        self.drain().result(30)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        assert not self.faults
