"""Users' own preferences, and what is needed to decide whose labels train the common model."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Text, false

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("site", Column("preferences", Text, nullable=False, server_default=""))
    op.add_column("site", Column("forced", Boolean, nullable=False, server_default=false()))
    op.add_column("site", Column("aged_out", BigInteger, nullable=False, server_default="0"))
    op.add_column("site", Column("crowded_out", BigInteger, nullable=False, server_default="0"))
    op.add_column("examples", Column("sender", Text))
    op.add_column("examples", Column("standing", Text))
    op.add_column("examples", Column("first_right", Boolean))
    op.create_index("examples_by_sender", "examples", ["sender"])
    op.add_column("corrections", Column("private", Boolean, nullable=False, server_default=false()))
    op.add_column("corrections", Column("forged", Boolean, nullable=False, server_default=false()))
    op.create_table(
        "moves",
        Column("mailbox", Text, primary_key=True),
        Column("sender", Text, primary_key=True),
        Column("identity", Text, primary_key=True),
        Column("label", Text, nullable=False),
        Column("bulk", Boolean, nullable=False),
        Column("forged", Boolean, nullable=False),
        Column("at", Double, nullable=False),
        Index("moves_by_sender", "sender"),
        sqlite_with_rowid=False,
    )
