"""Teaching as an account that cannot open the store: `learn` through the socket, and Dovecot's IMAPSieve."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import mailfilter
from mailfilter.api.errors import MailfilterError
from mailfilter.labels import label_socket
from tests.support.daemon import Daemon
from tests.support.dovecot import MAIL_GROUP, MAIL_USER, Dovecot
from tests.support.mail import ham, spam
from tests.support.servers import shipped


def install_for_everyone(folder):
    """A `mailfilter` that the mail user can run, although the tests' Python may live in root's home."""
    library = folder / "lib"
    shutil.copytree(Path(mailfilter.__file__).parent, library / "mailfilter")
    packages = Path(sysconfig.get_path("platlib"))
    for name in "click fast_mail_parser msgspec numpy pluggy selectolax tinycss2 webencodings".split():
        for path in packages.glob(f"{name}*"):
            shutil.copytree(path, library / path.name, ignore=shutil.ignore_patterns("tests"))
    program = folder / "mailfilter"
    for python in (os.path.realpath(sys.executable), "/usr/bin/python3"):
        program.write_text(f'#!/bin/sh\nPYTHONPATH={library} exec {python} -S -m mailfilter "$@"\n')
        program.chmod(0o755)
        if run_as(MAIL_GROUP, program, "learn", "--help").returncode == 0:
            return program
    pytest.skip("needs a Python that the mail user can run")


def run_as(group, *command):
    account = {"user": MAIL_USER, "group": group, "extra_groups": []}
    return subprocess.run(command, input=spam(7), capture_output=True, cwd="/", env={"HOME": "/"}, **account)


@pytest.fixture(scope="module")
def host():
    with Dovecot() as dovecot:
        path, program = dovecot.folder / "learn.sock", install_for_everyone(dovecot.folder)
        places = {"/etc/dovecot": dovecot.folder, "/opt/mailfilter/bin/mailfilter": program}
        places["/run/mailfilter/learn.sock"] = path
        for name in ("learn-spam.sieve", "learn-ham.sieve", "mailfilter-learn"):
            (dovecot.folder / "sieve" / name).write_text(shipped(f"dovecot/{name}", places))
            (dovecot.folder / "sieve" / name).chmod(0o755)
        dovecot.start(shipped("dovecot/learn.conf", places))
        config = f'[learning]\nsocket = "{path}"\nsocket_group = "{MAIL_GROUP}"\n'
        with Daemon(dovecot.folder / "filter", config=config) as daemon:
            daemon.wait_for(path.exists)
            yield dovecot, daemon, program


def labels(daemon, user):
    rows = daemon.run("examples", "list", "--json", "--source", f"user:{user}").stdout.splitlines()
    return sorted(json.loads(row)["label"] for row in rows)


def move(imap, origin, target):
    imap.create(target)
    imap.select(origin)
    assert imap.xatom("MOVE", "1", target)[0] == "OK"


def test_a_move_over_imap_teaches_through_imapsieve(host):
    dovecot, daemon, _ = host
    with dovecot.imap("ann@example.com") as imap:
        imap.append("INBOX", None, None, spam(1))
        move(imap, "INBOX", "Junk")
        move(imap, "Junk", "Trash")
        for number, target in enumerate(['"Gel&APY-schte Elemente"', "INBOX.Trash.2026", '"Junk E-mail"'], 2):
            imap.append("Junk", None, None, b"X-Spam-Flag: YES\r\n" + spam(number))
            move(imap, "Junk", target)
        for number, target in enumerate(['"Not Spam"', "Koszty"]):
            imap.append("Junk", None, None, b"X-Spam-Flag: YES\r\n" + ham(number))
            move(imap, "Junk", target)
    assert labels(daemon, "ann@example.com") == ["ham", "ham", "spam"]


def test_a_move_over_imap_teaches_through_the_maildir(tmp_path):
    with Dovecot() as dovecot:
        config = f'[learning]\njunk_folders = ["{dovecot.folder}/home/*/Maildir/.Junk"]\n'
        with Daemon(tmp_path, config=config) as daemon, dovecot.start().imap("bob@example.com") as imap:
            imap.append("INBOX", None, None, ham(1))
            for origin, target, label in (("INBOX", "Junk", "spam"), ("Junk", "INBOX", "ham")):
                move(imap, origin, target)
                daemon.wait_for(lambda label=label: daemon.metric("labels_total", label=label))
            assert labels(daemon, "bob@example.com") == ["ham"]


def test_only_the_group_may_submit_and_nobody_starts_a_second_store(host):
    dovecot, daemon, program = host
    learn = program, "learn", "--spam", "-", "--config", daemon.config_file, "--state"
    unborn = dovecot.folder / "home/state"
    for state in (daemon.state, unborn):
        refused = run_as("daemon", *learn, state)
        assert refused.returncode == 1
        assert b"learning.socket_group" in refused.stderr
    assert not unborn.exists()
    assert b"is not set" in run_as(MAIL_GROUP, program, "learn", "--spam", "-", "--user", "ann").stderr
    assert run_as(MAIL_GROUP, *learn, daemon.state).returncode == 0
    assert labels(daemon, MAIL_USER) == ["spam"]


def test_what_root_writes_stays_usable_by_the_states_owner(host, site):
    site.state.mkdir()
    shutil.chown(site.state, MAIL_USER)
    site.run("learn", "--spam", "-", stdin=spam(1))
    assert {path.owner() for path in site.state.rglob("*")} == {MAIL_USER}


def test_the_socket_refuses_bad_requests_and_its_absence_is_loud(site):
    path = site.folder / "s"
    with pytest.raises(MailfilterError, match="daemon must be running"):
        site.run("learn", "--socket", path, "--spam", "-", stdin=spam(1))
    assert not site.state.exists()
    with label_socket.listening(site.config, path):
        for request in (b"nonsense\n", b'{"version":1,"label":"spam","size":99,"user":null}\nshort'):
            with socket.socket(socket.AF_UNIX) as peer:
                peer.connect(str(path))
                peer.sendall(request)
                peer.shutdown(socket.SHUT_WR)
                assert peer.makefile("rb").readline() not in (b"ok\n", b"")
        site.run("learn", "--socket", path, "--user", "Ann", "--spam", "-", stdin=spam(1))
    assert site.rows("examples", "sources") == [{"source": "user:ann", "ham": 0, "spam": 1}]
