"""The manual's links lead somewhere, and its examples are ones that the program accepts."""

import re
import shlex
import tomllib
from pathlib import Path

import click
import pytest

from mailfilter.cli import mailfilter
from mailfilter.config import load_config

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")]
BLOCK = re.compile(r"```(\w*)\n(.*?)```", re.S)
NOT_CONFIG = {"rule", "project"}
"""The tables of a `rules` classifier's file and of a plugin's pyproject.toml."""

each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return BLOCK.sub("", page.read_text())


def leads_somewhere(start, link):
    name, _, anchor = link.partition("#")
    target = start.parent / name if name else start
    if not anchor or not target.is_file():
        return target.exists()
    headings = re.findall(r"(?m)^#+ (.*)", prose(target))
    return anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@each_page
def test_every_link_and_anchor_resolves(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_pages_that_code_and_config_name_exist():
    patterns = ("mailfilter/**/*.py", "mailfilter/**/*.html", "config/**/*.*", "systemd/**/*.*")
    files = [file for pattern in patterns for file in ROOT.glob(pattern) if file.is_file()]
    named = {
        name for file in files for name in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", file.read_text())
    }
    assert named and [name for name in named if not leads_somewhere(ROOT / "README.md", name)] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


@each_page
def test_every_config_example_loads(page, tmp_path):
    for language, text in BLOCK.findall(page.read_text()):
        if language == "toml" and not NOT_CONFIG.intersection(tomllib.loads(text)):
            (tmp_path / "example.toml").write_text(text)
            load_config(tmp_path / "example.toml")


def unknown_word(line):
    """The first command or option of a command line that the program does not have."""
    command = mailfilter
    for word in shlex.split(line, comments=True):
        context = click.Context(command)
        if word.startswith("--"):
            if not any(word in each.opts for each in command.get_params(context)):
                return word
        elif isinstance(command, click.Group) and not word.isupper():
            command = command.get_command(context, word)
            if command is None:
                return word
    return None


@each_page
def test_every_command_and_option_exists(page):
    scripts = [text for language, text in BLOCK.findall(page.read_text()) if language in ("sh", "console")]
    lines = re.findall(r"(?m)^(?:\$ )?mailfilter ([^|\n]+)", "".join(scripts))
    lines += re.findall(r"`mailfilter ([^`]+)`", prose(page))
    assert [(line, word) for line in lines if (word := unknown_word(line))] == []
