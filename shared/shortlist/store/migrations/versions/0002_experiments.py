"""Experiments, and the lists that were shown in them."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Text

revision = "0002"
down_revision = "0001"

_Id = Text().with_variant(Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "experiments",
        Column("name", _Id, primary_key=True),
        Column("arms", Text, nullable=False),
        Column("goal", Text, nullable=False),
        Column("started_at", BigInteger, nullable=False),
        Column("ends_at", BigInteger, nullable=False),
        Column("keep", BigInteger, nullable=False),
        Column("stopped_at", BigInteger),
        Column("revision", BigInteger, nullable=False),
        Column("final_report", Text),
    )
    op.create_table(
        "impressions",
        Column("recommendation_id", _Id, primary_key=True),
        Column("experiment", _Id, nullable=False),
        Column("arm", Integer, nullable=False),
        Column("user_id", _Id, nullable=False),
        Column("time", BigInteger, nullable=False),
        Column("model_version", Integer, nullable=False),
        Column("fell_back", Boolean, nullable=False),
        Column("degraded", Boolean, nullable=False),
        Column("packed_items", LargeBinary, nullable=False),
        Index("impressions_by_experiment", "experiment"),
        Index("impressions_by_user", "user_id"),
    )
