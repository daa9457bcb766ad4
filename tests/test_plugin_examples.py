"""The tutorial is run from its own page, and the example plugins keep the contract."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from mailfilter import Message, testing
from mailfilter.config import load_config
from mailfilter.config.ensemble import PluginsConfig
from mailfilter.registry import ROLES, Registry
from mailfilter.training.fit import train
from tests.support.mail import examples, ham, spam

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/plugins.md").read_text()
FILES = dict(re.findall(r"Save this as `(\S+)`.*?```\w+\n(.*?)```", PAGE, re.S))


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)


def test_the_tutorial_works_as_written(tmp_path):
    files = {name: text.encode() for name, text in FILES.items()} | {"loud.eml": spam(99).upper()}
    for number in range(15):
        files |= {f"ham/{number}.eml": ham(number), f"spam/{number}.eml": spam(number).upper()}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    script = blocks("sh")[0] + "python -m pytest -q"
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"\+\d\.\d+ spam +shouting:subject", done.stdout)
    assert "1 passed" in done.stdout


def test_the_tutorials_plugin_is_the_shipped_one():
    assert FILES["plugins/shouting.py"] == (ROOT / "plugins/shouting.py").read_text()


@pytest.mark.parametrize("role", ROLES)
def test_each_role_has_an_example_that_keeps_the_contract(role):
    offers = Registry.load(PluginsConfig(ROOT / "plugins")).offers[role]
    (factory,) = [offer.factories[name] for name, offer in offers.items() if offer.plugin.endswith(".py")]
    getattr(testing, f"check_{role}")(factory)


def test_the_four_examples_work_together(tmp_path):
    (tmp_path / "c.toml").write_text(blocks("toml")[1])
    config = load_config(tmp_path / "c.toml", {"plugins.folder": ROOT / "plugins"})
    model = train(examples(20), config.ensemble, Registry.load(config.plugins)).model
    result = model.score(Message(spam(99)))
    assert result.score == sorted(result.votes.values())[1]
    assert result.votes["mine"] > 0.5 > model.score(Message(ham(99))).votes["mine"]
