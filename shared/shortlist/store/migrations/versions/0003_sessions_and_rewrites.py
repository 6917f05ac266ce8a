"""The console's sessions, the rewrite revision, live copies of events, retired event types, items' activity,
and profiles that keep the newest events of each type.
"""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, Text, false, text

from shortlist.data.profile import NEWEST_EVENTS
from shortlist.store import curation
from shortlist.store.event_logs import rebuilt_profiles
from shortlist.store.packing import pack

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
    op.add_column("events", Column("live_copy", Text))
    op.add_column("event_types", Column("retired", Boolean, nullable=False, server_default=false()))
    op.execute("UPDATE event_types SET retired = true WHERE key NOT IN (SELECT DISTINCT type_key FROM events)")
    _add_curation()
    _rebuild_heavy_profiles()


def _add_curation() -> None:
    op.add_column("head", Column("catalogue_imported", Boolean, nullable=False, server_default=false()))
    op.add_column("head", Column("active_since", Integer, nullable=False, server_default="0"))
    op.add_column("items", Column("active_on", Integer))
    op.create_index("items_by_activity", "items", ["active_on"])
    op.execute("UPDATE head SET catalogue_imported = curated")
    connection = op.get_bind()
    if not connection.scalar(text("SELECT catalogue_imported FROM head")):
        curation.rebuild_activity(connection)
        since = curation.first_active_day(connection)
        verdict = {"since": since, "curated": curation.covers_active_items(connection, since)}
        connection.execute(text("UPDATE head SET active_since = :since, curated = :curated"), verdict)


def _rebuild_heavy_profiles() -> None:
    """Bring back the events that others of another type had pushed out."""
    connection = op.get_bind()
    for key in connection.scalars(text("SELECT key FROM users WHERE total > :kept"), {"kept": NEWEST_EVENTS}).all():
        row = {"key": key, "profile": pack(rebuilt_profiles(connection, [key])[key])}
        connection.execute(text("UPDATE users SET profile = :profile WHERE key = :key"), row)
