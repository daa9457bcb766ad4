"""What private instances of Debian's mail servers have in common."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.hops import wait_for

SHIPPED = Path(__file__).parents[2] / "config"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def shipped(name, replacements):
    """A file of config/, with this instance's ports and paths."""
    text = (SHIPPED / name).read_text()
    pattern = "|".join(map(re.escape, replacements)) or "(?!)"
    return re.sub(pattern, lambda match: str(replacements[match[0]]), text)


class Server:
    """`folder` is outside pytest's, which a server's unprivileged users cannot enter."""

    def __init__(self, program):
        self.program = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
        if not self.program or os.geteuid():
            pytest.skip(f"needs {program} and root")
        self.folder = Path(tempfile.mkdtemp(prefix=f"mailfilter-{program}-"))
        self.folder.chmod(0o755)
        (self.folder / "log").touch()
        self.process = None

    def launch(self, command, port):
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)

        def listening():
            assert self.process.poll() is None, self.log()
            with socket.socket() as attempt:
                return attempt.connect_ex(("127.0.0.1", port)) == 0

        wait_for(listening)

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def close(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None
            print(self.log())  # pytest shows it if the test failed
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
