import importlib
import shutil
from pathlib import Path

import grimp
import pytest

from mailfilter import code_digest
from mailfilter.api.errors import ConfigError
from mailfilter.config.ensemble import EnsembleConfig, MemberConfig, PluginsConfig
from mailfilter.registry import Registry

PLUGIN = """from mailfilter import hookimpl
@hookimpl
def mailfilter_extractors():
    return {"mine": lambda: lambda message: ["token"]}
"""
USING = EnsembleConfig(extra_extractors=("mine",))


def load(folder, source, name="mine.py"):
    (folder / name).write_bytes(source.encode())
    return Registry.load(PluginsConfig(folder))


def test_a_dropped_in_file_loads_however_it_was_saved(tmp_path):
    (tmp_path / "._mine.py").write_bytes(b"\0")
    registry = load(tmp_path, "\ufeff" + PLUGIN.replace("\n", "\r\n"), "My Plugin v1.2.PY")
    assert registry.build("extractor", "mine")(None) == ["token"]


def test_an_entry_point_loads(tmp_path, monkeypatch):
    (tmp_path / "installed_plugin.py").write_text(PLUGIN)
    info = tmp_path / "installed_plugin-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: installed-plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mailfilter]\ninstalled = installed_plugin\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert Registry.load(PluginsConfig()).offers["extractor"]["mine"].plugin == "installed"


@pytest.mark.parametrize(
    ("source", "named"),
    [
        (PLUGIN.replace("_extractors", "_extractor"), "mailfilter_extractor'"),
        (PLUGIN.replace("@hookimpl\n", ""), "mailfilter_extractors lacks @hookimpl"),
        (PLUGIN.replace('"mine"', '"words"'), "'words' is taken by built-in"),
        (PLUGIN.replace("def ", "async def "), "must return a dict"),
        ("import no_such_module", "no_such_module"),
        ("raise SystemExit(3)", "SystemExit"),
    ],
)
@pytest.mark.filterwarnings("ignore:coroutine")
def test_a_bad_plugin_fails_by_name(tmp_path, source, named):
    with pytest.raises(ConfigError, match=f"plugin mine.py: .*{named}"):
        load(tmp_path, source)


@pytest.mark.parametrize(
    ("member", "named"),
    [
        (MemberConfig("svn", ("words",)), "no classifier is named 'svn'.*members.m.classifier"),
        (MemberConfig("svm", ({"name": "words", "nn": 2},)), "no option is named 'nn'.*members.m.extractors"),
        (MemberConfig({"name": "svm", "C": "big"}, ("words",)), "option C: Expected `float`"),
        (MemberConfig({"name": "svm", "kernel": "round"}, ("words",)), "option kernel: .*'round'"),
        (MemberConfig("svm"), "needs an extractor"),
    ],
)
def test_a_bad_part_names_its_key(registry, member, named):
    with pytest.raises(ConfigError, match=named):
        registry.check(EnsembleConfig({"m": member}))


def test_options_are_checked_under_postponed_annotations(tmp_path):
    source = "from __future__ import annotations\n" + PLUGIN.replace(
        'lambda: lambda message: ["token"]', "make"
    )
    registry = load(tmp_path, source + "def make(n: int = 1): return list\n")
    with pytest.raises(ConfigError, match="option n: Expected `int`"):
        registry.build("extractor", {"name": "mine", "n": "two"})


def test_the_digest_follows_the_code_of_the_parts_in_use(tmp_path):
    first, same = load(tmp_path, PLUGIN), load(tmp_path, PLUGIN)
    edited = load(tmp_path, PLUGIN.replace("token", "other"))
    assert first.digest(USING) == same.digest(USING) != edited.digest(USING)
    assert first.digest(EnsembleConfig()) == edited.digest(EnsembleConfig()) != first.digest(USING)


@pytest.mark.parametrize(
    ("file", "old", "new", "changes"),
    [
        ("scoring/member.py", "+= 1", "+= 2", True),
        ("api/features.py", "\ndef ", "\nSALT = 1\ndef ", True),
        ("mail/message.py", "\nclass ", "\n# A comment.\n\n\nclass ", False),
        ("training/fit.py", '"""', '"""Reworded. ', False),
        ("daemon/worker.py", "\ndef ", "\nSALT = 1\ndef ", False),
    ],
)
def test_the_digest_follows_our_own_code_but_not_its_wording(
    tmp_path, monkeypatch, registry, file, old, new, changes
):
    copy = shutil.copytree(
        Path(code_digest.__file__).parent, tmp_path / "copy", ignore=lambda *_: ["__pycache__"]
    )
    source = (copy / file).read_text()
    assert old in source
    (copy / file).write_text(source.replace(old, new, 1))
    monkeypatch.setattr(code_digest, "__file__", str(copy / "code_digest.py"))
    edited = Registry.load(PluginsConfig())
    assert (edited.digest(EnsembleConfig()) != registry.digest(EnsembleConfig())) == changes


def test_the_digest_covers_every_package_that_fitting_and_scoring_import():
    graph = grimp.build_graph("mailfilter", cache_dir=None)
    reached = graph.find_upstream_modules("mailfilter.training.fit") | graph.find_upstream_modules(
        "mailfilter.scoring.storage"
    )
    plumbing = {"code_digest", "config", "disk", "metrics", "processes", "registry"}
    assert {name.split(".")[1] for name in reached if "." in name} - plumbing <= set(
        code_digest.MODEL_PACKAGES
    )


def test_a_plugin_in_a_package_is_digested_with_its_other_modules(tmp_path, monkeypatch):
    (package := tmp_path / "packaged").mkdir()
    (package / "__init__.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    digests = []
    for helper in ("LIMIT = 1", '"""Limits."""\nLIMIT = (1)  # one', "LIMIT = True"):
        (package / "limits.py").write_text(helper)
        digests.append(code_digest.plugin_code(importlib.import_module("packaged")).digest)
    assert digests[0] == digests[1] != digests[2]
