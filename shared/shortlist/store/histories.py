"""Users' whole histories as of one moment, in blocks of whole users."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, select

from shortlist.data.event_log import EventLog
from shortlist.data.profile import NEWEST_EVENTS, joined_log, order_of
from shortlist.data.records import Head, ItemRows
from shortlist.numeric.arrays import Flags, Keys, Records
from shortlist.store import tables
from shortlist.store.event_logs import logs_after, logs_of_users
from shortlist.store.items import item_blocks
from shortlist.store.packing import unpack_events
from shortlist.store.queries import among, blocks
from shortlist.store.schema import read_schema
from shortlist.store.writing import HEAD, head_of

_users = tables.users.c
_USERS_PER_BLOCK = 500
"""Each may have a profile of 24 KB."""

_MAX_CACHED_EVENTS = 1_000_000

History = tuple[Records, Sequence[str]]
"""One user's events in `EVENT_ORDER`, and their contexts."""


class HistoryCache:
    """The histories of heavy users who were active of late, which are slow to read again row by row."""

    def __init__(self) -> None:
        self._histories: OrderedDict[int, History] = OrderedDict()
        self._events = 0

    def take(self, user: int) -> History | None:
        history = self._histories.pop(user, None)
        self._events -= len(history[0]) if history else 0
        return history

    def put(self, user: int, history: History) -> None:
        """Keep a history, and drop the longest unused ones if there is no room. The latest always stays."""
        self._histories[user] = history
        self._events += len(history[0])
        while self._events > _MAX_CACHED_EVENTS and len(self._histories) > 1:
            self.take(next(iter(self._histories)))


class Histories:
    """Reads within one transaction, so that all of its answers agree."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def head(self) -> Head:
        return head_of(self._connection.execute(HEAD).one())

    def event_types(self) -> Sequence[str]:
        return read_schema(self._connection).event_types

    def items(self, after: int = 0) -> Iterator[ItemRows]:
        return item_blocks(self._connection, after)

    def count_after(self, revision: int) -> int:
        """Return how many events were stored after a revision."""
        query = select(func.count()).select_from(tables.events).where(tables.events.c.revision > revision)
        return self._connection.execute(query).scalar_one()

    def all(self) -> Iterator[tuple[Keys, EventLog]]:
        """Yield the keys and events of the users who have any, in no set order."""
        return self._where(_users.total > 0)

    def of_users(self, users: Sequence[int]) -> Iterator[tuple[Keys, EventLog]]:
        """Yield the keys and events of those of the users who have any, in no set order."""
        return self._where(among(_users.key, users) & (_users.total > 0))

    def changed(
        self, after: int, further: Sequence[int], cache: HistoryCache
    ) -> Iterator[tuple[Keys, EventLog, Flags]]:
        """Yield the users with events after a revision, and the `further` ones, with flags on the later events.

        The cache must be as of that revision, and is left as of now.
        """
        unchanged = set(further)
        for users, new in logs_after(self._connection, after):
            unchanged.difference_update(users.tolist())
            for start in range(0, len(users), _USERS_PER_BLOCK):
                some = slice(start, start + _USERS_PER_BLOCK)
                log = self._with_earlier_events(users[some].tolist(), new.of_users(some), cache)
                yield users[some], log, log.among(new.of_users(some))
        if unchanged:
            for users, log in self.of_users(sorted(unchanged)):
                yield users, log, np.zeros(len(log.events), np.bool_)

    def _with_earlier_events(self, users: list[int], new: EventLog, cache: HistoryCache) -> EventLog:
        histories: dict[int, History] = {}
        for position, user in enumerate(users):
            if cached := cache.take(user):
                both = joined_log([cached[0], new.of_user(position)], [cached[1], new.contexts])
                histories[user] = (
                    both.events[order_of(both.events, np.zeros(len(both.events), np.int32))],
                    both.contexts,
                )
        for keys, log in self.of_users([user for user in users if user not in histories]):
            histories.update((key, (log.of_user(row), log.contexts)) for row, key in enumerate(keys.tolist()))
        for user, (events, contexts) in histories.items():
            if len(events) > NEWEST_EVENTS:
                cache.put(user, (events.copy(), contexts))
        return joined_log(*zip(*(histories[user] for user in users), strict=True))

    def _where(self, chosen: ColumnElement[bool]) -> Iterator[tuple[Keys, EventLog]]:
        """Yield the chosen users' events.

        Most profiles hold all of their user's events, and are far quicker to read than a row for each event.
        """
        heavy = []
        query = select(_users.key, _users.total, _users.profile).where(chosen)
        for rows in blocks(self._connection, query, _USERS_PER_BLOCK):
            whole = {}
            for key, total, profile in rows:
                history = unpack_events(profile)
                if len(history[0]) == total:
                    whole[key] = history
                else:
                    heavy.append(key)
            if whole:
                yield np.array(list(whole), np.int32), joined_log(*zip(*whole.values(), strict=True))
        if heavy:
            yield from logs_of_users(self._connection, heavy)
