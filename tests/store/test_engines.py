import time

import pytest

from mailfilter.config import load_config
from mailfilter.store import history
from mailfilter.store.database import Database
from mailfilter.store.errors import StoreError
from mailfilter.store.record import Query, Record


def open_in(encoding, postgres, tmp_path):
    return Database(load_config(None, {"state": tmp_path, "store.url": postgres.database_in(encoding)}))


def test_a_postgresql_database_made_under_the_c_locale_holds_any_text(postgres, tmp_path):
    record = Record("a1", time.time(), "ham", "deliver", "vote", subject="Grüße aus 東京")
    with open_in("SQL_ASCII", postgres, tmp_path).write() as db:
        history.add(db, [record])
        assert history.search(db, Query(subject="東京"), 5) == [record]


def test_one_that_could_not_is_refused_with_the_remedy(postgres, tmp_path):
    database = open_in("LATIN1", postgres, tmp_path)
    with pytest.raises(StoreError, match=r"is in LATIN1.*--encoding UTF8"), database.read():
        pass
