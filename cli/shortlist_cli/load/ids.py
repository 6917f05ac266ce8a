"""Real ids to ask about, from a file or from the store."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, compress
from pathlib import Path

from shortlist.errors import NotReadyError
from shortlist.io.readers import read_ids
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist_cli.load.calls import WRITERS
from shortlist_cli.load.plan import LoadMethod, needs_items, needs_users

MAX_IDS = 200_000
"""Enough to defeat the caches on a request's way, and few enough to copy to every process."""


def choose_ids(
    settings: Settings, mix: Mapping[LoadMethod, float], users: Path | None, items: Path | None, seed: int
) -> tuple[list[str], list[str]]:
    """Return the users and the items that a mix needs. The store is opened only for those that no file names."""
    user_ids: Iterable[str] = ()
    item_ids: Iterable[str] = ()
    if needs_users(mix):
        user_ids = _in_file(users, "user_id") if users else _in_store(settings, _real_users)
    if needs_items(mix):
        item_ids = _in_file(items, "item_id") if items else _in_store(settings, _offered_items)
    return _sample(user_ids, seed), _sample(item_ids, seed)


def _in_file(path: Path, column: str) -> Iterator[str]:
    for batch in read_ids(path, [column]):
        yield from batch[column].unique().to_pylist()


def _in_store(settings: Settings, read: Callable[[Store], Iterable[str]]) -> Iterator[str]:
    # Someone who loads another machine's gateway may have no store here.
    with suppress(NotReadyError), Store.open(settings, create=False) as store:
        yield from read(store)


def _real_users(store: Store) -> Iterable[str]:
    writers = set(WRITERS)
    return (user_id for user_id in chain.from_iterable(store.user_ids()) if user_id not in writers)


def _offered_items(store: Store) -> Iterable[str]:
    return chain.from_iterable(compress(block.ids, ~block.withdrawn) for block in store.items())


def _sample(ids: Iterable[str], seed: int) -> list[str]:
    distinct = list(dict.fromkeys(ids))
    return random.Random(seed).sample(distinct, min(len(distinct), MAX_IDS))
