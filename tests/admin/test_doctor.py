import json
import os
import socket
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from mailfilter.admin.doctor import account, folders
from mailfilter.admin.setup.shipped import shipped
from mailfilter.cli import mailfilter
from mailfilter.scoring.published import model_file
from tests.support.daemon import Daemon
from tests.support.hops import Hop
from tests.support.mail import ham

NOBODY = 65534


@pytest.fixture
def site():
    """Not under pytest's folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Daemon(Path(folder))


def doctor(site, *flags):
    arguments = site.command("doctor", *site.flags, *flags)
    return CliRunner().invoke(mailfilter, arguments[arguments.index("doctor") :], catch_exceptions=False)


def troubles(site, *flags, status="fault"):
    """The findings of one status, by check."""
    result = doctor(site, "--json", *flags)
    report = json.loads(result.stdout)
    assert result.exit_code == (not report["ok"]) == any(f["status"] == "fault" for f in report["findings"])
    assert all(bool(each["remedy"]) == (each["status"] != "ok") for each in report["findings"])
    return {each["check"]: each["detail"] for each in report["findings"] if each["status"] == status}


def test_a_fresh_install_is_told_to_teach_and_nothing_is_created(site):
    assert troubles(site) == {}
    assert "to mend: run `mailfilter learn" in doctor(site).stdout
    assert not site.state.exists()


def test_a_running_daemons_ports_are_no_fault_and_the_next_hop_gets_no_mail(site, model):
    with Hop() as hop, site.install(model):
        flags = "--listen", f"localhost:{site.addresses['smtp'].port}", "--metrics", site.addresses["metrics"]
        assert troubles(site, *flags, "--next-hop", hop.url) == {}
        assert "model" in troubles(site, status="ok")
        assert list(troubles(site, "--milter", site.addresses["smtp"])) == ["milter port"]
    assert hop.connections == 1 and not any(line.startswith(b"MAIL") for line in hop.commands)


@pytest.mark.parametrize(
    ("config", "check", "named"),
    [
        ("smpt.mode = 1", "config", "smpt"),
        ('smtp.tls_certificate = "none.pem"', "config", "tls_certificate"),
        ('ensemble.combiner = "nonesuch"', "plugins", "nonesuch"),
        ('learning.spam = ["absent"]', "spam folder", "absent"),
        ('spamd.listen = "unix:/nonexistent/spamd"', "spamd port", "No such file"),
    ],
)
def test_a_fault_is_named(site, config, check, named):
    site.config_file.write_text(config)
    ((found, detail),) = troubles(site).items()
    assert found == check and named in detail


def test_one_run_reports_every_fault(site, model):
    model_file(site.install(model).state).write_bytes(b"rubbish")
    (site.state / "store.sqlite").write_bytes(b"rubbish" * 1000)
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        listen, hop = (f"127.0.0.1:{each.getsockname()[1]}" for each in (taken, closed))
        found = troubles(site, "--listen", listen, "--next-hop", f"smtp://{hop}")
    assert list(found) == ["smtp port", "next hop", "model", "store"]


def test_a_store_that_is_corrupt_where_no_query_looks_is_a_fault(site):
    site.drop("ham", map(ham, range(200)))
    site.run("learn", "--ham", site.state / "ham")
    assert troubles(site) == {}
    with closing(sqlite3.connect(site.state / "store.sqlite")) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'bodies'").fetchone()
    with (site.state / "store.sqlite").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"rubbish" * 500)
    assert list(troubles(site)) == ["store"]


def test_a_milter_needs_a_next_hop_only_to_release_what_it_holds(site):
    milter = 'smtp.enabled = false\nmilter.listen = "127.0.0.1:0"\n'
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hop = "--next-hop", f"smtp://127.0.0.1:{closed.getsockname()[1]}"
        site.config_file.write_text(milter)
        assert troubles(site, *hop) == {}
        site.config_file.write_text(milter + "policy.quarantine = 0.99")
        assert "could not be released" in troubles(site, *hop)["next hop"]


def test_a_model_from_other_members_is_a_warning(site, model):
    site.install(model).config_file.write_text('ensemble.extra_extractors = ["urls"]')
    assert "other members" in troubles(site, status="warning")["model"]


def test_too_few_inotify_watches_are_a_warning(site, tmp_path, monkeypatch):
    (tmp_path / "max_user_instances").write_text("128\n")
    (tmp_path / "max_user_watches").write_text("3\n")
    monkeypatch.setattr(folders, "INOTIFY", tmp_path)
    assert "inotify" in troubles(site, status="ok")
    (site.state / "ham/a/b").mkdir(parents=True)
    assert "4 are needed" in troubles(site, status="warning")["inotify"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_is_told_what_the_daemons_account_cannot_reach(site, tmp_path, monkeypatch):
    monkeypatch.setattr(account, "DROP_INS", tmp_path)
    site.config_file.write_text('learning.junk_folders = ["vmail/*/.Junk"]')
    (site.state.parent / "vmail/ana/.Junk/cur").mkdir(parents=True, mode=0o700)
    site.drop("ham", [ham(1)])
    next((site.state / "ham").iterdir()).chmod(0o600)
    (site.state / "spool").mkdir(mode=0o700)
    os.chown(site.state, NOBODY, NOBODY)
    assert list(troubles(site)) == ["next hop", "state", "ham folder", "junk folders"]
    (tmp_path / "read-maildirs.conf").write_text("[Service]\nAmbientCapabilities=CAP_DAC_READ_SEARCH\n")
    assert list(troubles(site)) == ["next hop", "state"]
    assert os.geteuid() == 0


def test_a_folder_that_the_drop_in_does_not_grant_is_a_fault(site, tmp_path, monkeypatch):
    monkeypatch.setattr(account, "DROP_INS", tmp_path)
    granted = shipped("systemd/mailfilter.service.d/read-maildirs.conf") + f"BindPaths={site.state.parent}\n"
    (tmp_path / "read-maildirs.conf").write_text(granted)
    site.config_file.write_text(f'learning.junk_folders = ["{tmp_path}/*/.Junk"]')
    assert f"cannot see {tmp_path}/*/.Junk" in troubles(site)["sandbox"]
    (tmp_path / "more.conf").write_text(f'[Service]\nBindReadOnlyPaths="-{tmp_path}"\n')
    assert "sandbox" in troubles(site, status="ok")
