"""A record of each message judged."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Index, Integer, LargeBinary, Text, text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "history",
        Column("time", Double, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("verdict", Text, nullable=False),
        Column("action", Text, nullable=False),
        Column("queue_ids", Text, nullable=False),
        Column("senders", Text, nullable=False),
        Column("recipients", Text, nullable=False),
        Column("subject", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "history_records",
        Column("id", Text, primary_key=True),
        Column("identity", Text),
        Column("data", LargeBinary, nullable=False),
        Index("history_by_identity", "identity", sqlite_where=text("identity IS NOT NULL")),
    )
    op.create_table(
        "history_hours",
        Column("hour", Integer, primary_key=True, autoincrement=False),
        Column("verdict", Text, primary_key=True),
        Column("action", Text, primary_key=True),
        Column("messages", BigInteger, nullable=False),
    )
