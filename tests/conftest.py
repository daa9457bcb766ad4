import os
from contextlib import ExitStack, closing
from functools import cache

import pytest

from mailfilter import code_digest
from mailfilter.config.ensemble import EnsembleConfig, PluginsConfig
from mailfilter.mail.message import Message
from mailfilter.processes import attempts
from mailfilter.registry import Registry
from tests.support.mail import examples


@pytest.fixture(scope="session")
def registry():
    return Registry.load(PluginsConfig())


@pytest.fixture(scope="session")
def model(registry):
    """The default ensemble, trained on tests.support.mail's first 250 of each class."""
    from mailfilter.training.fit import train

    return train(examples(250), EnsembleConfig(), registry).model


@pytest.fixture
def cleanup():
    """Closes what it is given when the test ends, last first."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture(scope="session", autouse=True)
def source_is_parsed_once():
    """Every command that a test runs in this process would parse the same source again for its digest."""
    code_digest._meaning_of_source = cache(code_digest._meaning_of_source)


@pytest.fixture(scope="session", autouse=True)
def no_real_state(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state-home"))
    os.environ.pop("MAILFILTER_CONFIG", None)
    os.environ.pop("MAILFILTER_STATE", None)


@pytest.fixture(autouse=True)
def plain_attempts(monkeypatch):
    """Opening a store bounds the whole process's parsing, which must not carry over to the next test."""
    monkeypatch.setattr(attempts, "_attempts", None)
    monkeypatch.setattr(Message, "guarded_read", None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program that a test needs, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("MAILFILTER_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped: {report.longrepr}"
    # Logs may name files that are not UTF-8, which xdist cannot send.
    report.sections = [(title, text.encode(errors="replace").decode()) for title, text in report.sections]
    return report
