"""The schema. A change here needs a migration. Times are whole microseconds since 1970."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text, false

from shortlist.data.availability import is_withdrawn

metadata = MetaData()

# Ids are opaque, and comparing bytes is several times faster than comparing by a language's rules.
_Id = Text().with_variant(Text(collation="C"), "postgresql")

head = Table(
    "head",
    metadata,
    Column("store_uuid", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("events_revision", BigInteger, nullable=False),
    Column("items_revision", BigInteger, nullable=False),
    Column("users_revision", BigInteger, nullable=False),
    Column("schema_revision", BigInteger, nullable=False),
    Column("registry_revision", BigInteger, nullable=False),
    Column("undo_revision", BigInteger, nullable=False),
    Column("rewrite_revision", BigInteger, nullable=False, server_default="0"),
    Column("live_revision", BigInteger, nullable=False),
    Column("curated", Boolean, nullable=False),
    Column("catalogue_imported", Boolean, nullable=False, server_default=false()),
    Column("active_since", Integer, nullable=False, server_default="0"),
    Column("deleted_events", BigInteger, nullable=False),
    Column("next_user", Integer, nullable=False),
    Column("next_item", Integer, nullable=False),
    Column("next_version", Integer, nullable=False),
    Column("active_version", Integer),
    Column("previous_version", Integer),
    Column("pinned", Boolean, nullable=False),
    Column("tombstone_secrets", Text, nullable=False),
)
"""One row, described by `writing.Counters`."""

event_types = Table(
    "event_types",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("retired", Boolean, nullable=False, server_default=false()),
)
"""A key is never given to another name. A retired type has no events, and does not count towards the limit."""

attribute_kinds = Table(
    "attribute_kinds",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("kind", Text, nullable=False),
)

items = Table(
    "items",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("id", _Id, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("listed_at", BigInteger),
    Column("hidden", Boolean, nullable=False),
    Column("dropped", Boolean, nullable=False),
    Column("available_from", BigInteger),
    Column("available_until", BigInteger),
    Column("attributes", Text),
    Column("active_on", Integer),
    Index("items_by_id", "id", unique=True),
    Index("items_by_revision", "revision"),
    Index("items_by_activity", "active_on"),
)
"""`active_on` is the day of the newest event, counted from 1970. It is kept up only until an item file is imported."""

ITEM_IS_WITHDRAWN = is_withdrawn(items.c.hidden, items.c.dropped)

users = Table(
    "users",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("id", _Id, nullable=False),
    Column("total", BigInteger, nullable=False),
    Column("attributes", Text),
    Column("profile", LargeBinary),
)

user_ids = Table(
    "user_ids",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("user_key", Integer, nullable=False),
    Index("user_ids_by_user", "user_key"),
    sqlite_with_rowid=False,
)
"""Each user's own id, and the ids that were merged into it."""

events = Table(
    "events",
    metadata,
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
    Column("live_copy", Text),
    Index("events_by_revision", "revision"),
    sqlite_with_rowid=False,
)

imports = Table(
    "imports",
    metadata,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("created_at", BigInteger, nullable=False),
)
"""The revisions whose events came from files. All other events came live."""

tombstones = Table(
    "tombstones",
    metadata,
    Column("digest", _Id, primary_key=True),
    Column("until", BigInteger, nullable=False),
    Column("event_digests", Text, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("created_at", BigInteger, nullable=False),
    Column("manifest", Text, nullable=False),
)

item_statistics = Table(
    "item_statistics",
    metadata,
    Column("version", Integer, primary_key=True),
    Column("first_item", Integer, primary_key=True),
    Column("height", Integer, nullable=False),
    Column("width", Integer, nullable=False),
    Column("floats", LargeBinary, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("revoked_at", BigInteger),
)

console_sessions = Table(
    "console_sessions",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("key_id", Text),
    Column("expires_at", BigInteger, nullable=False),
)
"""Who is signed in to the console. A backup holds none of these rows, and a restore signs everyone out."""

experiments = Table(
    "experiments",
    metadata,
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
"""`revision` is that of the start, so every event that the experiment may have caused has a later one."""

impressions = Table(
    "impressions",
    metadata,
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
"""By the id that asked, and not by key: to be shown a list does not make a visitor a user."""
