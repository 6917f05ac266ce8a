"""Shoppers who read lists and buy from them, a clerk who hides items, and the ledger of what they were told."""

import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from shortlist.client import Client, Event, Item, ItemList
from shortlist.errors import ShortlistError
from tests.services import shop

HIDING_SECONDS = 2.0
"""A change to an item is promised to show everywhere within this long."""

_SHOPPERS = 3
_SHOPPER_PAUSE = 0.08
_CLERK_PAUSE = 3.0
_RETRY_PAUSE = 0.1
_MAX_SECONDS = 30 * 60
"""The load stops by itself, should nobody stop it."""


class Failure(NamedTuple):
    started: float
    ended: float
    error: ShortlistError


@dataclass
class Ledger:
    """What the callers were told. Threads only ever add to it."""

    acknowledged: list[str] = field(default_factory=list)
    """Event ids."""
    hidden_at: dict[str, float] = field(default_factory=dict)
    lists: list[tuple[str, bool]] = field(default_factory=list)
    """Each one's model version, and whether it was degraded."""
    wrong_lists: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


class Traffic:
    """The load, within a `with` block. It buys or hides the top item of a list, which would otherwise stay there."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._ledger = Ledger()
        self._users = [f"{aisle}-fan-{number}" for aisle in shop.AISLES for number in range(shop.USERS_PER_AISLE // 4)]
        self._seen = {user: set(shop.purchases_of(user)) for user in self._users}
        self._stop = threading.Event()
        self._threads = ThreadPoolExecutor(_SHOPPERS + 1)

    def __enter__(self) -> Ledger:
        roles = [(self._shop, _SHOPPER_PAUSE)] * _SHOPPERS + [(self._hide, _CLERK_PAUSE)]
        self._running = [self._threads.submit(self._repeat, *role) for role in roles]
        return self._ledger

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._threads.shutdown()
        for thread in self._running:
            thread.result()

    def _repeat(self, act: Callable[[str], None], pause: float) -> None:
        deadline = time.monotonic() + _MAX_SECONDS
        while not self._stop.wait(pause) and time.monotonic() < deadline:
            act(random.choice(self._users))

    def _shop(self, user: str) -> None:
        if not (items := self._recommended(user)):
            return
        if random.random() < 0.5:
            self._buy(user, items[0])
            self._recommended(user)
        elif random.random() < 0.5:
            self._listed(lambda: self._client.related_items(items[:1]), set())
        else:
            self._listed(lambda: self._client.rerank(user, [*items, *self._ledger.hidden_at.copy()]), set())

    def _buy(self, user: str, item: str) -> None:
        """Record a purchase. Some are sent again, as by an app that missed the answer."""
        event = Event(user_id=user, item_id=item, event_type="purchase", event_id=uuid.uuid4().hex)
        if self._retry(lambda: self._client.record_events([event])):
            self._ledger.acknowledged.append(event.event_id)
            self._seen[user].add(item)
            if random.random() < 0.1:
                self._retry(lambda: self._client.record_events([event]))

    def _hide(self, user: str) -> None:
        items = self._recommended(user)
        if items and self._retry(lambda: self._client.upsert_items([Item(item_id=items[0], hidden=True)])):
            self._ledger.hidden_at.setdefault(items[0], time.monotonic())

    def _recommended(self, user: str) -> list[str]:
        return self._listed(lambda: self._client.recommend(user, repeats="exclude"), self._seen[user].copy())

    def _listed(self, ask: Callable[[], ItemList], seen: set[str]) -> list[str]:
        """Ask for a list, check it, and return its items. A failed call returns none."""
        due = time.monotonic() - HIDING_SECONDS
        hidden = {item for item, moment in self._ledger.hidden_at.copy().items() if moment < due}
        with self._noting_failure():
            answer = ask()
            self._ledger.lists.append((answer.model_version, answer.degraded))
            items = shop.ids(answer)
            if wrong := (seen | hidden).intersection(items):
                self._ledger.wrong_lists.append(f"seen {sorted(wrong & seen)}, hidden {sorted(wrong & hidden)}")
            return items
        return []

    def _retry(self, write: Callable[[], object]) -> bool:
        """Retry a write, and return whether it was acknowledged before the load stopped."""
        while not self._stop.is_set():
            with self._noting_failure():
                write()
                return True
            time.sleep(_RETRY_PAUSE)
        return False

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except ShortlistError as error:
            self._ledger.failures.append(Failure(started, time.monotonic(), error))
