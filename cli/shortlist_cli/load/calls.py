"""The calls that a load is made of."""

import random
import uuid

from shortlist.client import Client, Event, ItemList
from shortlist_cli.load.plan import LoadMethod, Plan

RERANKED_ITEMS = 100
"""A few pages of search results."""
WRITERS = tuple(f"loadtest-{number}" for number in range(100))
"""Events are written for these users alone, so that no real history changes and `DeleteUser` can remove them all."""


class Caller:
    """Makes random calls over one connection."""

    def __init__(self, plan: Plan, client: Client, number: int = 0) -> None:
        self._plan = plan
        self._client = client
        self._random = random.Random(f"{plan.seed}/{number}")
        self._methods, self._weights = list(plan.mix), list(plan.mix.values())

    def choose(self) -> LoadMethod:
        return self._random.choices(self._methods, self._weights)[0]

    def call(self, method: LoadMethod) -> ItemList | None:
        plan, pick = self._plan, self._random.choice
        match method:
            case LoadMethod.RECOMMEND:
                return self._client.recommend(pick(plan.user_ids), plan.count)
            case LoadMethod.RELATED:
                return self._client.related_items([pick(plan.item_ids)], plan.count)
            case LoadMethod.RERANK:
                return self._client.rerank(pick(plan.user_ids), self._random.choices(plan.item_ids, k=RERANKED_ITEMS))
            case LoadMethod.RECORD:
                self._client.record_events(self._event() for _ in range(plan.batch))
                return None

    def _event(self) -> Event:
        # The id ignores the seed: a second run would otherwise write only duplicates, which cost less.
        return Event(
            user_id=self._random.choice(WRITERS),
            item_id=self._random.choice(self._plan.item_ids),
            event_type=self._plan.event_type,
            event_id=uuid.uuid4().hex,
        )
