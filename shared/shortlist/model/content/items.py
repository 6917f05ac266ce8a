"""What a model knows of each item without any events."""

from dataclasses import dataclass

import numpy as np

from shortlist.data.records import RELEASED_AT, ItemRows
from shortlist.data.terms import numbers_of
from shortlist.data.times import NO_TIME
from shortlist.model.content.vocabulary import Vocabulary
from shortlist.numeric.arrays import Doubles, Floats, Keys, Times, with_room
from shortlist.settings.signals import MINUTES, WatchSettings


@dataclass(frozen=True, slots=True)
class ItemContent:
    """A row for each item key, and rows to spare."""

    tokens: Keys
    weights: Floats
    numbers: Floats
    released_at: Times
    running_times: Floats
    """In seconds: the item's duration (0 if it has none), and how long a watch must be to meet the goal."""

    @classmethod
    def empty(cls, vocabulary: Vocabulary) -> "ItemContent":
        tokens = vocabulary.tokens([])
        running_times = np.empty((0, 2), np.float32)
        return cls(tokens, vocabulary.weights(tokens), vocabulary.numbers([]), np.empty(0, np.int64), running_times)

    def with_room(self, size: int) -> "ItemContent":
        return ItemContent(
            with_room(self.tokens, size),
            with_room(self.weights, size),
            with_room(self.numbers, size, 0.5),
            with_room(self.released_at, size, NO_TIME),
            with_room(self.running_times, size),
        )

    def write(self, rows: ItemRows, vocabulary: Vocabulary, watch: WatchSettings) -> None:
        """Encode new or changed items in place. The rest of a mapped bundle stays shared between workers."""
        tokens = vocabulary.tokens(rows.attributes)
        self.tokens[rows.keys] = tokens
        self.weights[rows.keys] = vocabulary.weights(tokens)
        self.numbers[rows.keys] = vocabulary.numbers(rows.attributes)
        self.released_at[rows.keys] = [row.get(RELEASED_AT, NO_TIME) for row in rows.attributes]
        self.running_times[rows.keys] = running_times_of(rows, watch)


def running_times_of(rows: ItemRows, watch: WatchSettings) -> Doubles:
    """Return the items' rows of `ItemContent.running_times`."""
    durations = np.nan_to_num(numbers_of(rows.attributes, watch.duration_attribute)).clip(0, 1e12)
    series = [row.get(watch.series_attribute) == watch.series_value for row in rows.attributes]
    shares = np.column_stack([np.ones(len(series)), np.where(series, watch.series_goal_share, watch.goal_share)])
    seconds: Doubles = durations[:, None] * (watch.seconds_per_duration_unit or MINUTES) * shares
    return seconds
