"""A small shop with a planted pattern: each user keeps to one aisle, and takes items in pairs."""

import random
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from shortlist.client import Event, ItemList
from shortlist.data import records
from shortlist.data.times import DAY, MINUTE, from_datetime
from shortlist.store import Store

AISLES = ("books", "garden", "music", "toys")
ITEMS_PER_AISLE = 150
USERS_PER_AISLE = 100
RARE = ("books-140", "garden-141", "music-142")
"""Half a percent of the catalogue, which hardly anyone buys."""
LAST_DAY = datetime(2024, 6, 1, tzinfo=UTC)
QUICK_TRAINING = """
training = {threads = 1, windows = 3}
lightfm = {factors = 16}
ranker = {trees = 40}
"""

_VISITS = 8
_DAYS = 120


def attributes_of(item_id: str) -> dict[str, object]:
    aisle, _, number = item_id.partition("-")
    return {
        "title": f"{aisle.title()} no. {number}",
        "aisle": aisle,
        "brand": f"brand-{int(number) % 10}",
        "tags": ["gift", "sale"] if int(number) % 3 == 0 else ["plain"],
        "price": 1.0 + int(number),
        "released_at": (datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=int(number))).isoformat(),
        **({"edition": "rare"} if item_id in RARE else {}),
    }


def purchases_of(user_id: str) -> list[str]:
    """A user is called `books-fan-7`. Each even item goes with the next odd one, and low numbers sell best."""
    aisle, generator, pairs = user_id.partition("-")[0], random.Random(user_id), {}
    while len(pairs) < _VISITS:
        pairs[int(ITEMS_PER_AISLE // 2 * generator.random() ** 2)] = None
    return [f"{aisle}-{2 * pair + odd}" for pair in pairs for odd in (0, 1)]


def stock(store: Store) -> None:
    items = [f"{aisle}-{number}" for aisle in AISLES for number in range(ITEMS_PER_AISLE)]
    users = [f"{aisle}-fan-{number}" for aisle in AISLES for number in range(USERS_PER_AISLE)]
    store.upsert_items([records.ItemChange(item_id, attributes_of(item_id)) for item_id in items])
    store.upsert_users([records.UserChange(user_id, {"club": user_id.partition("-")[0]}) for user_id in users])
    generator, start, events = random.Random(0), from_datetime(LAST_DAY) - _DAYS * DAY, []
    for user_id in users:
        visits = sorted(start + generator.randrange(_DAYS * DAY) for _ in range(_VISITS))
        for place, item_id in enumerate(purchases_of(user_id)):
            events.append(records.Event(user_id, item_id, "purchase", visits[place // 2] + place % 2 * MINUTE))
    store.record_events(events)


def buying(user_id: str, item_ids: Iterable[str]) -> list[Event]:
    return [Event(user_id=user_id, item_id=item_id, event_type="purchase") for item_id in item_ids]


def ids(answer: ItemList) -> list[str]:
    return [item.item_id for item in answer.items]


def share_of(aisle: str, answer: ItemList) -> float:
    return sum(item_id.startswith(aisle) for item_id in ids(answer)) / len(answer.items)
