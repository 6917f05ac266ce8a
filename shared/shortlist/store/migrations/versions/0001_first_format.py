"""The first format."""

from uuid import uuid4

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Text

revision = "0001"
down_revision = None

_Id = Text().with_variant(Text(collation="C"), "postgresql")


def upgrade() -> None:
    head = op.create_table(
        "head",
        Column("store_uuid", Text, primary_key=True),
        Column("revision", BigInteger, nullable=False),
        Column("events_revision", BigInteger, nullable=False),
        Column("items_revision", BigInteger, nullable=False),
        Column("users_revision", BigInteger, nullable=False),
        Column("schema_revision", BigInteger, nullable=False),
        Column("registry_revision", BigInteger, nullable=False),
        Column("undo_revision", BigInteger, nullable=False),
        Column("live_revision", BigInteger, nullable=False),
        Column("curated", Boolean, nullable=False),
        Column("deleted_events", BigInteger, nullable=False),
        Column("next_user", Integer, nullable=False),
        Column("next_item", Integer, nullable=False),
        Column("next_version", Integer, nullable=False),
        Column("active_version", Integer),
        Column("previous_version", Integer),
        Column("pinned", Boolean, nullable=False),
        Column("tombstone_secrets", Text, nullable=False),
    )
    event_types = op.create_table(
        "event_types",
        Column("key", Integer, primary_key=True, autoincrement=False),
        Column("name", Text, nullable=False),
    )
    op.create_table(
        "attribute_kinds",
        Column("owner", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("kind", Text, nullable=False),
    )
    op.create_table(
        "items",
        Column("key", Integer, primary_key=True, autoincrement=False),
        Column("id", _Id, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("listed_at", BigInteger),
        Column("hidden", Boolean, nullable=False),
        Column("dropped", Boolean, nullable=False),
        Column("available_from", BigInteger),
        Column("available_until", BigInteger),
        Column("attributes", Text),
        Index("items_by_id", "id", unique=True),
        Index("items_by_revision", "revision"),
    )
    op.create_table(
        "users",
        Column("key", Integer, primary_key=True, autoincrement=False),
        Column("id", _Id, nullable=False),
        Column("total", BigInteger, nullable=False),
        Column("attributes", Text),
        Column("profile", LargeBinary),
    )
    op.create_table(
        "user_ids",
        Column("id", _Id, primary_key=True),
        Column("user_key", Integer, nullable=False),
        Index("user_ids_by_user", "user_key"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        Column("user_key", Integer, primary_key=True),
        Column("fingerprint", BigInteger, primary_key=True),
        Column("item_key", Integer, nullable=False),
        Column("type_key", Integer, nullable=False),
        Column("time", BigInteger, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("value", Double),
        Column("event_id", Text),
        Column("recommendation_id", Text),
        Column("attributes", Text),
        Index("events_by_revision", "revision"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "imports",
        Column("revision", BigInteger, primary_key=True, autoincrement=False),
        Column("created_at", BigInteger, nullable=False),
    )
    op.create_table(
        "tombstones",
        Column("digest", _Id, primary_key=True),
        Column("until", BigInteger, nullable=False),
        Column("event_digests", Text, nullable=False),
    )
    op.create_table(
        "models",
        Column("version", Integer, primary_key=True, autoincrement=False),
        Column("created_at", BigInteger, nullable=False),
        Column("manifest", Text, nullable=False),
    )
    op.create_table(
        "item_statistics",
        Column("version", Integer, primary_key=True),
        Column("first_item", Integer, primary_key=True),
        Column("height", Integer, nullable=False),
        Column("width", Integer, nullable=False),
        Column("floats", LargeBinary, nullable=False),
    )
    op.create_table(
        "api_keys",
        Column("id", Text, primary_key=True),
        Column("hash", Text, nullable=False),
        Column("scope", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("revoked_at", BigInteger),
    )
    zeros = {column.name: column.type.python_type() for column in head.columns if not column.nullable}
    op.bulk_insert(head, [zeros | {"store_uuid": str(uuid4()), "next_version": 1}])
    op.bulk_insert(event_types, [{"key": 0, "name": ""}])
