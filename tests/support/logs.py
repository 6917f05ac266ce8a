"""Small simulated logs with a planted pattern, whose right answers are known."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from shortlist import limits
from shortlist.data.records import Event, ItemChange, UserChange
from shortlist.data.times import DAY
from shortlist.settings import Settings
from shortlist.store import Store

START = 1_700_006_400 * 1_000_000
"""A midnight in November 2023."""

GROUPS = 4
ITEMS_PER_GROUP = 60


def group_of(name: str) -> int:
    """Of a planted user or item."""
    return int(name.split("-")[1])


def planted_events(users: int = 400, each: int = 15, days: int = 100, seed: int = 0) -> list[Event]:
    """Purchases by `user-G-N` of `item-G-M`: each group of users keeps to its own items, the first ones most."""
    random = np.random.default_rng(seed)
    appeal = 1 / (3 + np.arange(ITEMS_PER_GROUP))
    events = []
    for user in range(users):
        group = user % GROUPS
        items = random.choice(ITEMS_PER_GROUP, each, replace=False, p=appeal / appeal.sum())
        for item, time in zip(items, random.integers(days * DAY, size=each), strict=True):
            events.append(Event(f"user-{group}-{user}", f"item-{group}-{item}", "purchase", START + int(time)))
    return sorted(events, key=lambda event: event.timestamp)


def planted_items() -> list[ItemChange]:
    """`genre` gives an item's group away; `colour`, `tags` and `price` do not."""
    return [
        ItemChange(
            f"item-{group}-{number}",
            {
                "title": f"The simulated item {number} of group {group}",
                "genre": f"genre-{group}",
                "colour": ("red", "green", "blue")[number % 3],
                "tags": [f"tag-{number % 5}", f"mark-{number % 7}"],
                "price": float(number),
            },
        )
        for group in range(GROUPS)
        for number in range(ITEMS_PER_GROUP)
    ]


def planted_users(users: int = 400) -> list[UserChange]:
    """`region` gives a user's group away."""
    return [UserChange(f"user-{user % GROUPS}-{user}", {"region": f"region-{user % GROUPS}"}) for user in range(users)]


def record(store: Store, events: Iterable[Event]) -> None:
    events = iter(events)
    while batch := list(islice(events, limits.BATCH_ROWS)):
        store.record_events(batch)


def plant(store: Store) -> None:
    """The planted events, items and users."""
    store.upsert_items(planted_items())
    store.upsert_users(planted_users())
    record(store, planted_events())


def quick(settings: Settings) -> Settings:
    """Settings that train a small log in about a second, and the same way each time."""
    settings = settings.changed("training", windows=3, threads=1).changed("lightfm", factors=16)
    return settings.changed("ranker", trees=40, learning_rate=0.15)
