"""What is known of senders, and the facts that examples take over from history."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Index, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "sightings",
        Column("kind", Text, primary_key=True),
        Column("owner", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("detail", Text, primary_key=True),
        Column("first", Double, nullable=False),
        Column("expires", Double, nullable=False),
        Column("times", BigInteger, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Index("sightings_by_revision", "revision"),
    )
    op.create_table(
        "example_facts",
        Column("identity", Text, primary_key=True),
        Column("facts", Text, nullable=False),
    )
    op.create_table(
        "example_senders",
        Column("identity", Text, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("name", Text, nullable=False),
        sqlite_with_rowid=False,
    )
