"""Every test of the store runs on both databases."""

import pytest

from tests.support.postgres import Postgres
from tests.support.site import Site


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server.start()


@pytest.fixture(params=["sqlite", "postgresql"])
def site(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return Site(tmp_path, store=url)
