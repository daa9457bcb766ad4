import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from mailfilter.cli import mailfilter
from tests.support.mail import ham, spam


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Fills a folder with messages, in a working directory of the test's own."""
    monkeypatch.chdir(tmp_path)

    def fill(name, messages, suffix="eml"):
        Path(name).mkdir(parents=True, exist_ok=True)
        for number, raw in enumerate(messages):
            Path(name, f"{number:04}.{suffix}").write_bytes(raw)

    fill("ham", map(ham, range(40)))
    fill("spam", map(spam, range(30)))
    return fill


@pytest.fixture
def run(folder):
    """Runs a command on two folders of mail, and returns what it printed: parsed, with --json."""

    def invoke(command, *arguments, mail=("ham", "spam")):
        where = ["--ham", mail[0], "--spam", mail[1]] if mail else []
        line = [command, *where, "--state", "state", *arguments]
        output = CliRunner().invoke(mailfilter, line, catch_exceptions=False, standalone_mode=False).stdout
        return json.loads(output) if "--json" in arguments else output

    return invoke
