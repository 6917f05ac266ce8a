"""The console's sessions, and the revision of the last write that removed or moved events."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "console_sessions",
        Column("token_hash", Text, primary_key=True),
        Column("key_id", Text),
        Column("expires_at", BigInteger, nullable=False),
    )
    op.add_column("head", Column("rewrite_revision", BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE head SET rewrite_revision = undo_revision")
