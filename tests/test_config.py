import re
import tomllib
from pathlib import Path

import pytest
from msgspec import structs

from mailfilter import config as module
from mailfilter.api.errors import ConfigError
from mailfilter.config import Config, load_config
from mailfilter.config.section import Section
from mailfilter.registry import Registry

ROOT = Path(__file__).parent.parent
SHIPPED = ROOT / "config/mailfilter.toml"


def load(folder, text, **overrides):
    (folder / "c.toml").write_bytes(text.encode())
    return load_config(folder / "c.toml", overrides)


def test_the_shipped_config_is_the_defaults_and_the_example_plugins():
    config = load_config(SHIPPED)
    assert structs.replace(config, plugins=Config().plugins) == Config()
    assert "shouting" in Registry.load(config.plugins).offers["extractor"]


def test_the_shipped_config_shows_every_key_and_no_other():
    shown = tomllib.loads(re.sub(r"(?m)^# (?=\w+ = |\[)", "", SHIPPED.read_text()))
    sections = {name: each for name, each in structs.asdict(Config()).items() if isinstance(each, Section)}
    assert set(shown) == {"state", *sections}
    for name, section in sections.items():
        assert set(shown[name]) == set(section.__struct_fields__) - {"members"}


def test_the_documented_members_are_the_defaults(tmp_path):
    (table,) = re.findall(
        r"```toml\n(\[ensemble.members.letters.*?)```", (ROOT / "docs/configuration.md").read_text(), re.S
    )
    assert load(tmp_path, table).ensemble == Config().ensemble


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[smtp]\nlisen = 1", "lisen.*smtp"),
        ("[plugins]\ntimeout = 0", "plugins.timeout"),
        ("state = 3", "state"),
        ("[ensemble.members.a]\nclassifier = 'svm'\nweighting = 'heavy'", "heavy.*weighting"),
        ("[smtp", "line 1|end of document"),
    ],
)
def test_a_bad_config_names_the_key_and_exits_78(tmp_path, text, named):
    with pytest.raises(ConfigError, match=named) as caught:
        load(tmp_path, text)
    assert caught.value.exit_code == 78


def test_maildirs_and_sockets_are_relative_to_the_config_but_options_to_the_current_folder(tmp_path):
    smtp = load(tmp_path, '[smtp]\nlisten = "unix:in"\nnext_hop = "maildir:out"').smtp
    assert (smtp.listen.path, smtp.next_hop.folder) == (str(tmp_path / "in"), tmp_path / "out")
    smtp = load(tmp_path, '[smtp]\nlisten = "unix:/run/in"\nnext_hop = "lmtp://unix:out"').smtp
    assert (smtp.listen.path, smtp.next_hop.address.path) == ("/run/in", str(tmp_path / "out"))
    assert load(tmp_path, "", **{"smtp.next_hop": "maildir:out"}).smtp.next_hop.folder == Path.cwd() / "out"


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    assert load(tmp_path, '\ufeffstate = "here"\r\n').state == tmp_path / "here"


def test_options_override_the_file(tmp_path):
    config = load(tmp_path, '[smtp]\nlisten = "127.0.0.1:1"', **{"smtp.listen": "127.0.0.1:2", "state": None})
    assert config.smtp.listen == "127.0.0.1:2"


def test_commands_find_an_installed_services_state(tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_STATE_HOME")
    monkeypatch.setattr(module, "SYSTEM_STATE", tmp_path)
    assert Config().state == tmp_path
