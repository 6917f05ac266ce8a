"""The other methods and options of the API, small and large."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import pandas as pd

from benchmarks.calling import medians
from benchmarks.rows import Row
from benchmarks.workbench import copy_of, facts, split, test_users, trained
from shortlist.client import Client, Event, Filter, Item, User, Variety
from tests.support.servers import ServeCommand, eventually

_HEAVY_EVENTS = 100_000
_LOTS = 200
"""Each item is put into one of this many lots, so that a filter on one passes 0.5%."""


def methods(name: str) -> Iterator[Row]:
    items = pd.read_parquet(split(name) / "items.parquet")["item_id"].sample(frac=1, random_state=0).tolist()
    with (
        ServeCommand(copy_of(trained(name).settings), "--port", 0) as server,
        Client(server.address, timeout=60) as client,
    ):
        for first in range(0, len(items), 10_000):
            batch = enumerate(items[first : first + 10_000], first)
            client.upsert_items(Item(item_id=item, attributes={"lot": index % _LOTS}) for index, item in batch)
        eventually(lambda: _has_caught_up(client, items), 120)
        calls = _Calls(
            client, test_users(name), items, datetime.fromisoformat(facts(name)["cutoff"]).replace(tzinfo=UTC)
        )
        for rows in calls.reads(), calls.heavy_user(), calls.writes():
            yield from (row._replace(what=f"{row.what}, {name}") for row in rows)


def _has_caught_up(client: Client, items: list[str]) -> bool:
    """Return whether the last item's lot shows."""
    lot = (len(items) - 1) % _LOTS
    others = items[lot:-1:_LOTS]
    return bool(client.recommend(filters=[Filter(attribute="lot", min=lot, max=lot)], exclude_item_ids=others).items)


class _Calls:
    def __init__(self, client: Client, users: list[str], items: list[str], now: datetime) -> None:
        self.client, self._users, self._items, self._now = client, users, items, now
        self._written = 0

    def user(self, number: int) -> str:
        return self._users[number % len(self._users)]

    def some_items(self, number: int, count: int) -> list[str]:
        first = number * count % max(len(self._items) - count, 1)
        return self._items[first : first + count]

    def event(self, user_id: str) -> Event:
        self._written += 1
        item, moment = (
            self._items[self._written * 7 % len(self._items)],
            self._now + timedelta(milliseconds=self._written),
        )
        return Event(user_id=user_id, item_id=item, event_type="bookmark", timestamp=moment)

    def reads(self) -> Iterator[Row]:
        client, user, some = self.client, self.user, self.some_items
        filtered = {
            "a filter that passes 50%": lambda n: client.recommend(
                user(n), filters=[Filter(attribute="lot", max=_LOTS // 2 - 1)]
            ),
            "a filter that passes 0.5%": lambda n: client.recommend(
                user(n), filters=[Filter(attribute="lot", min=n % 20, max=n % 20)]
            ),
        }
        others = {
            "`explain`": lambda n: client.recommend(user(n), explain=True),
            "`variety`": lambda n: client.recommend(user(n), variety=[Variety(attribute="lot", at_most=1)]),
            "`count` of 1,000": lambda n: client.recommend(user(n), 1_000),
            "a session of 10 items": lambda n: client.recommend(session_item_ids=some(n, 10)),
            "a session of 500 items": lambda n: client.recommend(session_item_ids=some(n, 500)),
            "an unknown user": lambda n: client.recommend(f"stranger-{n}"),
            "`RelatedItems`, similar": lambda n: client.related_items(some(n, 1)),
            "`RelatedItems`, taken together with 5": lambda n: client.related_items(
                some(n, 5), relation="taken_together"
            ),
            "`Rerank` of 100": lambda n: client.rerank(user(n), some(n, 100)),
            "`Rerank` of 5,000": lambda n: client.rerank(user(n), some(n, 5_000)),
        }
        times = medians({"plain": lambda n: client.recommend(user(n)), **filtered, **others}, 100)
        for what in *filtered, *others:
            yield Row(what, times[what], times["plain"], "ms", "plain `Recommend`")

    def heavy_user(self) -> Iterator[Row]:
        client = self.client
        for _ in range(_HEAVY_EVENTS // 10_000):
            client.record_events([self.event("heavy") for _ in range(10_000)])
        calls = {
            "`Recommend`": (lambda _: client.recommend("heavy"), lambda n: client.recommend(self.user(n))),
            "`RecordEvents`": (
                lambda _: client.record_events([self.event("heavy")]),
                lambda n: client.record_events([self.event(self.user(n))]),
            ),
        }
        for what, (heavy, typical) in calls.items():
            times = medians({"heavy": heavy, "typical": typical}, 100)
            yield Row(f"{what} for a user with 100,000 events", times["heavy"], times["typical"], "ms", "typical user")

    def writes(self) -> Iterator[Row]:
        client, user = self.client, self.user

        def batch(users: int) -> Iterator[list[Event]]:
            return iter([[self.event(user(n * users + index % users)) for index in range(1_000)] for n in range(12)])

        spread, by_visits = batch(1_000), batch(100)
        batches = {
            "`RecordEvents`, 1,000 events by 100 users": lambda _: client.record_events(next(by_visits)),
            "`RecordEvents`, 1,000 events by 1,000 users": lambda _: client.record_events(next(spread)),
        }
        others = {
            "`RecordEvents`, one event": lambda n: client.record_events([self.event(user(n))]),
            "`UpsertItems` of 1": lambda n: client.upsert_items([Item(item_id=f"new-{n}", attributes={"lot": 1})]),
            "`UpsertItems` of 1,000": lambda n: client.upsert_items(
                Item(item_id=f"new-{n}-{m}", attributes={"lot": 1}) for m in range(1_000)
            ),
            "`UpsertUsers` of 1": lambda n: client.upsert_users(
                [User(user_id=user(n), attributes={"plan": f"plan-{n}"})]
            ),
            "`UpsertUsers` of 1,000": lambda n: client.upsert_users(
                User(user_id=user(m), attributes={"plan": f"plan-{n}"}) for m in range(1_000)
            ),
            "`MergeUsers`": lambda n: client.merge_users(user(-1 - n), user(n)),
            "`DeleteUser`": lambda n: client.delete_user(user(-100 - n)),
        }
        times = medians(batches, 10) | {what: time for what, time in medians(others, 10).items() if what != "empty"}
        for what in *batches, *others:
            yield Row(what, times[what], times["empty"], "ms", "empty call")
