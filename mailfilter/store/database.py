"""Transactions and locks, the same over SQLite and PostgreSQL."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TypeVar
from zlib import crc32

from sqlalchemy import Connection, func, inspect, select, text
from sqlalchemy.exc import DBAPIError

from mailfilter import disk
from mailfilter.config import Config
from mailfilter.store import engines
from mailfilter.store.errors import StoreError
from mailfilter.store.schema import REVISION, site

T = TypeVar("T")


class Database:
    """Connects, and brings the schema up to date, on first use. Any failure is a StoreError."""

    def __init__(self, config: Config) -> None:
        url = engines.locate(config)
        self._state = disk.make_folder(config.state)
        self._engine = engines.connect(url)
        self._shared = url.drivername != "sqlite"
        self._current = False
        self.name = f"postgresql://{url.host or ''}/{url.database}" if self._shared else str(url.database)

    def verify(self) -> None:
        """Read the whole of an SQLite file, and raise if any of it is corrupt. A server minds its own."""
        if not self._shared:
            with self._connection() as connection:
                found = connection.scalar(text("PRAGMA integrity_check(1)"))
            if found != "ok":
                raise StoreError(f"store {self.name} is corrupt: {' '.join(found.split())}")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A snapshot that no writer waits for."""
        self._migrate()
        with self._connection() as connection:
            if self._shared:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that no other writer overlaps."""
        self._migrate()
        with self._connection() as connection, connection.begin():
            connection.execute(site.update().values(id=1))
            yield connection

    @contextmanager
    def lock(self, name: str, *, wait: bool) -> Iterator[Callable[[], bool] | None]:
        """Lock out all other nodes and processes. Gives None if one has it, else a test that it holds."""
        if not self._shared:
            with disk.lock(self._state / f"{name}.lock", wait=wait) as taken:
                yield (lambda: True) if taken else None
            return
        with self._connection() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            key = crc32(f"mailfilter {name}".encode())
            take = func.pg_advisory_lock if wait else func.pg_try_advisory_lock
            if connection.scalar(select(take(key))) is False:
                yield None
                return
            try:
                yield lambda: _alive(connection)
            finally:
                connection.invalidate()  # ends the session, and so the lock

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            reason = str(error.orig).partition("\n")[0]
            raise StoreError(f"store {self.name}: {reason}") from None

    def _migrate(self) -> None:
        if not self._current and self._revision() != REVISION:
            with self.lock("migration", wait=True):
                self._upgrade()
        self._current = True

    def _revision(self) -> str | None:
        with self._connection() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if revision and revision > REVISION:
            raise StoreError(f"store {self.name} is from a later release of mailfilter; upgrade this node")
        return revision

    def _upgrade(self) -> None:
        from alembic import command, config

        with self._connection() as connection:
            if not self._shared:
                with closing(connection.connection.cursor()) as outside_transaction:
                    outside_transaction.execute("PRAGMA journal_mode = WAL")
            settings = config.Config(attributes={"connection": connection})
            scripts = str(Path(__file__).with_name("migrations"))
            settings.set_main_option("script_location", scripts.replace("%", "%%"))
            with connection.begin():
                command.upgrade(settings, REVISION)


def _alive(connection: Connection) -> bool:
    try:
        return not connection.invalidated and bool(connection.scalar(select(1)))
    except DBAPIError:
        return False


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Lists short enough for one statement."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
