"""The senders that are allowed or blocked in the console."""

from alembic import op
from sqlalchemy import Column, Double, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("site", Column("listings", Text, nullable=False, server_default=""))
    op.create_table(
        "listings",
        Column("party", Text, primary_key=True),
        Column("side", Text, nullable=False),
        Column("at", Double, nullable=False),
    )
