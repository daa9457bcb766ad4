"""The first schema."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "site",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("revision", BigInteger, nullable=False),
        Column("corrections", Text, nullable=False),
        Column("model", Text),
        Column("rolled_back", Boolean, nullable=False),
        Column("attempted", Text),
        Column("outcome", Text),
        Column("detail", Text),
    )
    op.create_table(
        "labels",
        Column("identity", Text, primary_key=True),
        Column("source", Text, primary_key=True),
        Column("label", Text),
        Column("at", Double, nullable=False),
    )
    op.create_table(
        "examples",
        Column("identity", Text, primary_key=True),
        Column("label", Text, nullable=False),
        Column("source", Text, nullable=False),
        Column("at", Double, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("score", Double),
        Index("examples_by_source", "source", "label"),
        Index("examples_by_revision", "revision"),
    )
    op.create_table(
        "bodies",
        Column("identity", Text, primary_key=True),
        Column("raw", LargeBinary, nullable=False),
    )
    op.create_table(
        "corrections",
        Column("identity", Text, primary_key=True),
        Column("source", Text, primary_key=True),
        Column("label", Text, nullable=False),
        Column("at", Double, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("waiting", Boolean, nullable=False),
        Column("sketch", LargeBinary, nullable=False),
    )
    op.create_table(
        "models",
        Column("version", Text, primary_key=True),
        Column("revision", BigInteger, nullable=False),
        Column("digest", Text, nullable=False),
        Column("facts", Text, nullable=False),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "files",
        Column("node", BigInteger, primary_key=True, autoincrement=False),
        Column("folder", BigInteger, primary_key=True, autoincrement=False),
        Column("name", BigInteger, primary_key=True, autoincrement=False),
        Column("size", BigInteger, nullable=False),
        Column("modified", BigInteger, nullable=False),
        Column("arrived", Double, nullable=False),
        Column("identity", Text),
        Column("skipped", Text),
        Column("path", Text),
        Index("files_by_reason", "skipped"),
        sqlite_with_rowid=False,
    )
    op.execute("INSERT INTO site (id, revision, corrections, rolled_back) VALUES (1, 0, '', false)")
