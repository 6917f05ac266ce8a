"""The impressions' rows: adding them, and finding or removing one user's."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, select

from shortlist.data.experiments import Impression
from shortlist.store import tables
from shortlist.store.queries import among
from shortlist.store.users import find_users, ids_of
from shortlist.store.writing import Write

_impressions = tables.impressions.c


def add(write: Write, shown: Sequence[Impression]) -> None:
    new = {impression.recommendation_id: impression for impression in shown}
    stored = select(_impressions.recommendation_id).where(among(_impressions.recommendation_id, list(new)))
    for recommendation_id in write.connection.scalars(stored):
        del new[recommendation_id]
    if new:
        write.insert(tables.impressions, dict(zip(Impression._fields, zip(*new.values(), strict=True), strict=True)))


def of_user(connection: Connection, user_id: str) -> list[Impression]:
    user = find_users(connection, [user_id], with_profiles=False).get(user_id)
    theirs = among(_impressions.user_id, ids_of(connection, user.key) if user else [user_id])
    query = select(*_impressions[Impression._fields]).where(theirs).order_by(_impressions.time)
    return [Impression._make(row) for row in connection.execute(query)]


def remove(write: Write, user_ids: Sequence[str], until: int) -> int:
    theirs = delete(tables.impressions).where(among(_impressions.user_id, user_ids), _impressions.time <= until)
    return write.connection.execute(theirs).rowcount
