"""How many copies of a message in Junk lie in its user's other folders."""

from alembic import op
from sqlalchemy import Column, Integer

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("files", Column("copies", Integer))
