import itertools
import json
import logging
import os
import select
import signal
import socket
import subprocess
import tty

import pytest

from mailfilter.config.serving import Address
from mailfilter.daemon import log
from tests.support.daemon import Daemon
from tests.support.mail import ham

CHATTY = """
import signal
signal.signal(signal.SIGUSR1, lambda *_: [print('{"event": "printed"}') for _ in range(20_000)])
"""


@pytest.mark.parametrize(
    "text", ["a\r\n{}", "\x1b[2J", "\x7f", "\x9b2J", "\u202eevil", "\u2028", "\udcff", "é"]
)
def test_text_from_mail_stays_one_line_of_printable_ascii(capfd, text):
    log.write("info", "message", {"sender": text})
    line = capfd.readouterr().err.removesuffix("\n")
    assert line.isascii() and line.isprintable()
    assert json.loads(line)["sender"] == text
    assert json.loads(line)["time"].endswith("Z")


def test_a_library_record_keeps_its_extra_fields_and_its_cause(capfd):
    logger = logging.Logger("test")
    logger.addHandler(log.JsonLines())
    logger.error("lost %d", 3, extra={"path": os.devnull}, exc_info=ValueError("why"))
    entry = json.loads(capfd.readouterr().err)
    assert entry.items() >= {"level": "error", "event": "lost 3", "path": os.devnull}.items()
    assert entry["cause"] == "ValueError: why"


def test_an_overlong_line_is_cut_to_what_a_pipe_takes_whole(capfd):
    fields = {"id": "1", "traceback": "first" + "é" * 9000 + "last", "to": ["x" * 900] * 9, "big": 10**4200}
    log.write("error", "long", fields | {"votes": dict.fromkeys(map(str, range(900)), 0.5)})
    line = capfd.readouterr().err
    entry = json.loads(line)
    assert len(line) <= select.PIPE_BUF and (entry["id"], entry["cut"]) == ("1", True)
    assert entry["traceback"].startswith("first") and entry["traceback"].endswith("last")


def terminal():
    reader, writer = os.openpty()
    tty.setraw(writer)
    return reader, writer


def journal():
    return [end.detach() for end in socket.socketpair()]


@pytest.mark.parametrize("channel", [os.pipe, journal, terminal])
def test_mail_flows_past_a_stalled_reader_and_no_line_is_torn(tmp_path, model, channel):
    (tmp_path / "chatty.py").write_text(CHATTY)
    daemon, (reader, writer) = Daemon(tmp_path, config='plugins.folder = "."').install(model), channel()
    daemon.process = subprocess.Popen(daemon.command("serve", *daemon.flags), stdout=writer, stderr=writer)
    try:
        with open(reader, "rb") as lines:
            ready = json.loads(lines.readline())
            daemon.addresses = {name: Address(ready[name]) for name in ("smtp", "metrics")}
            recipients = [f"{'r' * 60}@{'d' * 60}.{'d' * 60}.{number}.example" for number in range(5)]
            with daemon.connect() as first, daemon.connect() as second:
                for number in range(300):
                    (first, second)[number % 2].sendmail("a@example.net", recipients, ham(number))
            for pid in daemon.health()["workers"]:
                os.kill(pid, signal.SIGUSR1)
            assert daemon.metric("log_lines_dropped_total") > 0
            assert list(daemon.health()["troubles"]) == ["log"]
            assert b"log: " in daemon.run("doctor", *daemon.flags).stdout
            daemon.deliver(ham(1))

            events = (json.loads(line)["event"] for line in lines)
            logged = list(itertools.takewhile("log lines were dropped".__ne__, events)).count("message")
            assert 0 < logged < 300 <= logged + daemon.metric("log_lines_dropped_total")
            assert daemon.health()["status"] == "ok"
    finally:
        os.close(writer)
        daemon.stop()
