import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from mailfilter.daemon.listeners import address_of
from tests.support.daemon import Daemon
from tests.support.mail import ham, spam

UNITS = Path(__file__).parents[2] / "systemd"
READ_MAILDIRS = UNITS / "mailfilter.service.d/read-maildirs.conf"

# What systemd does between fork and exec: sockets from descriptor 3 on, and the new process's own pid.
ACTIVATE = """
import fcntl, os, sys
names, *command = sys.argv[1:]
spare = [fcntl.fcntl(int(fd), fcntl.F_DUPFD_CLOEXEC, 100) for fd in os.environ["SOCKETS"].split()]
for number, fd in enumerate(spare, 3):
    os.dup2(fd, number)
os.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS=str(len(spare)), LISTEN_FDNAMES=names)
os.execv(command[0], command)
"""


class Launched(Daemon):
    """Run through `launcher`, which ends by executing its arguments."""

    launcher = ()

    def command(self, *arguments):
        return [*self.launcher, *super().command(*arguments)]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def setting(path, key):
    return next(
        line.partition("=")[2] for line in path.read_text().splitlines() if line.startswith(f"{key}=")
    )


def test_systemd_hears_of_readiness_life_reloads_and_the_end(tmp_path):
    def hear(expected):
        while expected not in (said := systemd.recv(4096).decode()):
            assert said == "WATCHDOG=1"

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "n"))
        systemd.settimeout(60)
        daemon = Daemon(tmp_path)
        daemon.start(env=os.environ | {"NOTIFY_SOCKET": str(tmp_path / "n"), "WATCHDOG_USEC": "2000000"})
        try:
            hear("READY=1")
            hear("WATCHDOG=1")
            daemon.config_file.write_text("nonsense = 1")
            daemon.reload()
            hear("RELOADING=1")
            hear("READY=1\nSTATUS=reload refused")
        finally:
            assert daemon.stop() == 0
        hear("STOPPING=1")


def test_activated_sockets_are_matched_by_address_then_name_and_hold_clients_over_a_restart(tmp_path):
    sockets = {name: socket.create_server(("127.0.0.1", 0)) for name in ("spamd", "metrics", "smtp")}
    addresses = {name: address_of(each) for name, each in sockets.items()}
    fds = [each.fileno() for each in sockets.values()]
    daemon = Launched(tmp_path, "--spamd", addresses["spamd"])
    daemon.launcher = sys.executable, "-c", ACTIVATE, "mailfilter.socket:metrics:mailfilter.socket"
    for _ in range(2):
        with socket.create_connection(sockets["smtp"].getsockname(), timeout=60) as early:
            daemon.start(pass_fds=fds, env=os.environ | {"SOCKETS": " ".join(map(str, fds))})
            try:
                assert daemon.addresses == addresses
                assert early.recv(3) == b"220"
                assert daemon.reload()["smtp"] == addresses["smtp"]
                assert daemon.deliver(ham(1)).endswith(ham(1))
            finally:
                daemon.stop()
    for each in sockets.values():
        each.close()


@needs("systemd-analyze")
@pytest.mark.parametrize("drop_ins", [False, True])
def test_the_units_are_valid_and_the_sandbox_rates_2_5_or_lower(tmp_path, drop_ins):
    shutil.copytree(
        UNITS, tmp_path, dirs_exist_ok=True, ignore=lambda *_: [] if drop_ins else ["mailfilter.service.d"]
    )
    service = tmp_path / "mailfilter.service"
    service.write_text(service.read_text().replace("/opt/mailfilter/bin/mailfilter", sys.executable))

    def analyze(*arguments):
        return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)

    verified = analyze("verify", "--man=no", service, tmp_path / "mailfilter.socket")
    assert verified.returncode == 0 and "mailfilter" not in verified.stderr, verified.stderr
    rated = analyze("security", "--offline=true", "--threshold=25", service)
    assert rated.returncode == 0, rated.stdout
    assert ("Service process receives ambient capabilities" in rated.stdout) == drop_ins


@needs("systemd-analyze")
def test_the_digests_timer_and_service_are_valid(tmp_path):
    for unit in UNITS.glob("mailfilter-digest.*"):
        text = unit.read_text().replace("/opt/mailfilter/bin/mailfilter", sys.executable)
        (tmp_path / unit.name).write_text(text)
    units = [tmp_path / f"mailfilter-digest.{kind}" for kind in ("timer", "service")]
    verified = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", *units], capture_output=True, text=True
    )
    assert verified.returncode == 0 and "mailfilter" not in verified.stderr, verified.stderr


@needs("setpriv")
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_the_drop_ins_capability_lets_an_unprivileged_daemon_learn_from_a_private_maildir(tmp_path):
    junk = tmp_path / "vmail/example.org/ana/.Junk/cur"
    junk.mkdir(parents=True)
    (junk / "1.host:2,S").write_bytes(spam(1))
    for path in (tmp_path / "vmail", *(tmp_path / "vmail").rglob("*")):
        os.chown(path, 5000, 5000)
        path.chmod(0o700)
    daemon = Launched(tmp_path / "daemon", config=f'learning.junk_folders = ["{tmp_path}/vmail/*/*/.Junk"]')
    os.chown(tmp_path / "daemon", 65534, 65534)
    capability = "-all,+" + setting(READ_MAILDIRS, "AmbientCapabilities").removeprefix("CAP_").lower()
    daemon.launcher = (
        *("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs"),
        *(f"--{kind}={capability}" for kind in ("inh-caps", "ambient-caps", "bounding-set")),
    )
    with daemon:
        daemon.wait_for(lambda: daemon.metric("examples", label="spam") == 1)
        assert daemon.deliver(ham(1)).endswith(ham(1))
        assert {each.uids().effective for each in daemon.family()} == {65534}
