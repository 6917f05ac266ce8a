"""Trains on small logs, and asks for lists."""

from collections.abc import Iterable, Sequence

from shortlist.data.queries import ListQuery
from shortlist.data.records import Event, ItemChange, Snapshot
from shortlist.live.in_process import open_recommender
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist_trainer.training import Trained, train
from tests.support.logs import quick, record


def snapshot_of(settings: Settings, events: Iterable[Event], items: Sequence[ItemChange] = ()) -> Snapshot:
    """Of the settings' store, once these have been added to it."""
    with Store.open(settings) as store:
        store.upsert_items(items)
        record(store, events)
        return store.snapshot()


def train_on(
    settings: Settings, events: Iterable[Event] = (), items: Sequence[ItemChange] = (), force: bool = False
) -> Trained:
    snapshot_of(settings, events, items)
    with Store.open(settings) as store:
        return train(store, quick(settings), force)


def lists_for(settings: Settings, users: Sequence[str], count: int = 10, **fields: object) -> list[list[str]]:
    with open_recommender(settings) as (_, recommender):
        return [list(answer.item_ids) for answer in recommender.recommend_many(users, ListQuery(count=count, **fields))]


def overlap(lists: Sequence[Sequence[str]], others: Sequence[Sequence[str]]) -> float:
    """The share of the first lists' items that the second ones have too."""
    return sum(len({*one} & {*other}) for one, other in zip(lists, others, strict=True)) / sum(map(len, lists))
