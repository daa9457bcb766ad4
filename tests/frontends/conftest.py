import pytest

from mailfilter.delivery.nexthop import connection
from mailfilter.frontends import connections
from tests.support.clients import Milter, Smtp
from tests.support.frontends import Filter
from tests.support.hops import Hop


@pytest.fixture
def cleanup(monkeypatch, cleanup):
    """Clocks tick faster until everything is closed."""
    monkeypatch.setattr(connections, "SWEEP_SECONDS", 0.01)
    monkeypatch.setattr(connection, "WATCH_SECONDS", 0.01)
    return cleanup


@pytest.fixture
def hop(cleanup):
    return cleanup(Hop())


@pytest.fixture
def start(cleanup, hop, tmp_path):
    """Starts the front ends, with config sections as keywords."""

    def start(smtp=(), **sections):
        return cleanup(Filter(tmp_path, smtp={"next_hop": hop.url, **dict(smtp)}, **sections))

    return start


@pytest.fixture
def dial(cleanup):
    return lambda running, **options: cleanup(Smtp(running.smtp, **options))


@pytest.fixture
def dial_milter(cleanup):
    return lambda running, **options: cleanup(Milter(running.milter, **options))


@pytest.fixture
def client(start, dial):
    """An SMTP client of a filter with the default config."""
    return dial(start())
