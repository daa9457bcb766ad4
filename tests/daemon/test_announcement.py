import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from mailfilter.config import load_config
from mailfilter.config.serving import Address
from mailfilter.daemon.announcement import announced, with_daemons_next_hop, with_daemons_store
from tests.support.daemon import Daemon

NOWHERE = "/nonexistent/socket-folder"


def bare(state):
    return load_config(Path("/dev/null"), {"state": state})


def holds(state, secret):
    return any(secret in path.read_bytes() for path in state.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:s3cret@db.example:5432/mail?sslmode=require",
        "postgresql://ann@server:s3cret@db.example/mail",
        "postgresql://ann:s3c/r:e#t@s3cret@db.example/mail",
        "postgresql://db.example:5432/mail?password=s3cret&user=ann&sslpassword=s3cret",
    ],
)
def test_commands_find_the_password_in_the_config_file_of_a_daemon_that_has_stopped(tmp_path, url):
    (file := tmp_path / "daemon.toml").write_text(f'state = "state"\nstore.url = "{url}"')
    (state := tmp_path / "state").mkdir()
    with announced(load_config(file), file, Address("127.0.0.1:1")):
        assert not holds(state, b"s3c")
    assert with_daemons_store(bare(state)).store.url == url
    own = replace(bare(state), store=replace(bare(state).store, url="sqlite:///own"))
    assert with_daemons_store(own) == own


def test_commands_find_the_store_and_next_hop_on_a_running_daemons_command_line(tmp_path):
    url = f"postgresql://ann:s3cret@/mail?host={NOWHERE}"
    with Daemon(tmp_path, "--store", url) as daemon:
        assert not holds(daemon.state, b"s3cret")
        assert with_daemons_store(bare(daemon.state)).store.url == url
        assert with_daemons_next_hop(bare(daemon.state)).smtp.next_hop.folder == daemon.maildir
        trouble = daemon.wait_for(lambda: daemon.health()["troubles"].get("store"))
        assert "paused" in trouble and "s3cret" not in trouble


def test_status_reads_a_daemon_on_a_unix_socket(tmp_path):
    with Daemon(tmp_path, "--metrics", f"unix:{tmp_path}/m") as daemon:
        assert json.loads(daemon.run("status", "--json").stdout)["daemon"]["processes"]["worker"] == 2
    assert json.loads(daemon.run("status", "--json").stdout)["daemon"] is None
