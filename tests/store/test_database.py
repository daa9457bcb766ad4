import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from mailfilter.api.errors import ConfigError
from mailfilter.store import examples, ledger, schema
from mailfilter.store.database import Database
from mailfilter.store.errors import StoreError
from mailfilter.store.lesson import Lesson
from tests.support.mail import spam
from tests.support.postgres import PASSWORD
from tests.support.site import Site


def test_the_migrations_build_the_schema(site):
    with Database(site.config).read() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []


def test_a_store_from_a_later_release_is_refused(site):
    with Database(site.config).write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="later release"):
        site.run("train")


def test_writers_that_start_together_lose_nothing_and_readers_keep_their_snapshot(site):
    def write(source):
        database = Database(site.config)
        for number in range(10):
            with database.write() as db:
                ledger.record(db, [Lesson(f"{number}", b"", "spam", source, 1.0)])

    with Database(site.config).read() as earlier:
        assert not examples.tally(earlier)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(write, "abc"))
        assert not examples.tally(earlier)
    with Database(site.config).read() as db:
        assert (examples.tally(db).total(), len(db.execute(schema.labels.select()).all())) == (10, 30)


def test_a_lock_has_one_holder_at_a_time(site):
    one, other = Database(site.config), Database(site.config)
    with one.lock("leader", wait=False) as holds, other.lock("leader", wait=False) as refused:
        assert holds() and refused is None
    with other.lock("leader", wait=True) as holds:
        assert holds()


def test_the_state_is_private(site):
    site.teach(10)
    own = [
        path for path in site.state.rglob("*") if path.suffix != ".eml" and path.name not in ("ham", "spam")
    ]
    assert len(own) > 3
    assert [path for path in own if path.stat().st_mode & 0o077] == []


def test_forgotten_mail_leaves_the_sqlite_file(tmp_path):
    site = Site(tmp_path)
    for label, stored in (("--spam", True), ("--forget", False)):
        site.run("learn", label, "-", stdin=spam(1) + b"a private remark")
        with closing(sqlite3.connect(site.state / "store.sqlite")) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert (b"a private remark" in (site.state / "store.sqlite").read_bytes()) is stored


def test_a_password_is_never_shown(postgres, tmp_path):
    url = postgres.new_database()
    assert PASSWORD not in Site(tmp_path, store=url).run("status", "--json")
    wrong = Site(tmp_path, store=url.replace(PASSWORD, "wrong-word")).status()
    assert "authentication failed" in wrong["store_error"]
    assert "wrong-word" not in str(wrong)
    for password in ("half@secret", "half@x:secret", "half@x/secret"):
        with pytest.raises(ConfigError, match="malformed") as caught:
            Site(tmp_path, store=url.replace(PASSWORD, password)).status()
        assert "secret" not in str(caught.value)
