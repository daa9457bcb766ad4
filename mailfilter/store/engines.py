"""Connecting to each kind of database."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from mailfilter import disk
from mailfilter.api.errors import ConfigError
from mailfilter.config import Config
from mailfilter.store.errors import StoreError

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite

_BUSY_SECONDS = 30
# Either side notices within about 20 s that the other's host has gone, which also frees its locks.
_CLIENT = {
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
_SERVER = "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
# A cluster made under LANG=C is in SQL_ASCII, which stores our UTF-8 as it is.
_WHOLE_ENCODINGS = ("UTF8", "SQL_ASCII")


def locate(config: Config) -> URL:
    if not config.store.url:
        return URL.create("sqlite", database=str(config.state / "store.sqlite"))
    try:
        url = make_url(config.store.url)
        if "@" not in f"{url.host}{url.database}":
            return url
    except (ArgumentError, ValueError):
        pass  # the parser's message would quote the password
    raise ConfigError("the URL is malformed; percent-encode any @ in the password - at `store.url`")


def connect(url: URL) -> Engine:
    return _sqlite(url) if url.drivername == "sqlite" else _postgresql(url)


def upsert(db: Connection, table: Table) -> "postgresql.Insert | sqlite.Insert":
    """An insert that can say what to do with a row that is already there."""
    insert: postgresql.Insert | sqlite.Insert = import_module(
        f"sqlalchemy.dialects.{db.dialect.name}"
    ).insert(table)
    return insert


def _sqlite(url: URL) -> Engine:
    if not (path := Path(str(url.database))).exists():  # closing it again would drop this process's locks
        disk.open_private(path).close()
    engine = create_engine(url, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        connection.execute("PRAGMA secure_delete = ON")  # forgotten mail leaves the file
        connection.execute("PRAGMA journal_size_limit = 4000000")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")  # the driver would leave reads and DDL outside the transaction

    return engine


def _postgresql(url: URL) -> Engine:
    url = url.set(
        drivername="postgresql+psycopg",
        query={**_CLIENT, "tcp_user_timeout": "20000", **url.query, "client_encoding": "utf8"},
    )
    try:
        engine = create_engine(url, pool_pre_ping=True)
    except ImportError as error:
        raise ConfigError("PostgreSQL needs mailfilter's `postgresql` extra - at `store.url`") from error

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        if (encoding := connection.info.parameter_status("server_encoding")) not in _WHOLE_ENCODINGS:
            connection.close()
            raise StoreError(
                f"the database {url.database} is in {encoding}, which cannot hold every subject and name; "
                "copy it with pg_dump into one made by `createdb --encoding UTF8 --locale C -T template0`"
            )
        connection.execute(_SERVER)
        connection.commit()

    return engine
