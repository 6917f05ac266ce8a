"""The columns of the tables that kernels share.

Ages are in time units of log time. A column `DECAY_n` sums weights that halve every n time units.
"""

from enum import IntEnum, auto

import numpy as np

SIGNAL = np.dtype(
    [
        ("age", "f4"),
        ("weight", "f4"),  # what the event adds to the strongest earlier event on its pair that day
        ("value", "f4"),  # the log of a quantity, or the share watched; NaN for neither
        ("rating", "f4"),  # from 0 to 1, or NaN
        ("pair", "i4"),  # numbers the user's distinct items
        ("meets_goal", "?"),
        ("goal", "?"),  # true for the first goal event on the pair that day
        ("repeat", "?"),  # a goal event that follows one on an earlier day
        ("intent", "?"),  # a bookmark, or an addition to a cart
        ("opens_visit", "?"),
        ("consumed", "?"),  # a purchase that was kept, a watch, a rating or the like, whatever the goal
        ("browsed", "?"),  # a view, a bookmark or an addition to a cart
        ("blocked", "?"),  # on an item that the user disliked, or returned in full
        ("has_weighted_type", "?"),  # whatever the event's own weight came to
        ("ignored", "?"),  # of a type that means nothing
    ]
)
"""What one event says."""


class ColumnIndex(IntEnum):
    """Numbered from 0, in the order written."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return count


class PairColumn(ColumnIndex):
    """What a user has done with one item."""

    AFFINITY = auto()  # the pair's weight in LightFM, from 0 to 1
    DECAY_1 = auto()
    DECAY_4 = auto()
    DECAY_16 = auto()
    DECAY_BY_VISIT = auto()  # decays with each of the user's visits, not with time
    GOALS = auto()
    INTENT = auto()
    LAST_AGE = auto()
    FIRST_GOAL_AGE = auto()
    LAST_GOAL_AGE = auto()
    VISITS_SINCE_FIRST = auto()
    VISITS_SINCE_LAST = auto()
    VALUE = auto()  # of the latest event that had one
    CONSUMED = auto()  # 1 if the user has had the item, and did not only look at it


class UserColumn(ColumnIndex):
    """What a user has done in all."""

    EVENTS = auto()
    ITEMS = auto()
    VISITS = auto()
    DECAY_1 = auto()
    DECAY_4 = auto()
    SINCE_FIRST = auto()
    SINCE_LAST = auto()
    VISIT_INTERVAL = auto()
    GOAL_SHARE = auto()
    REPEAT_SHARE = auto()
    MEAN_RATING = auto()


class ItemColumn(ColumnIndex):
    """What all users have done with one item. All but the last two columns are sums.

    Weights and goals are those of customers: users who have consumed something, or have met the goal.
    """

    DECAY_SIXTEENTH = auto()
    DECAY_QUARTER = auto()
    DECAY_1 = auto()
    DECAY_4 = auto()
    DECAY_16 = auto()
    TRENDING = auto()  # decay 1/2, each event over the root of its user's recent activity
    GOALS_DECAY_1 = auto()
    INTENT_DECAY_1 = auto()
    VISITORS_TRENDING = auto()  # as TRENDING, of the users who are no customers
    EVENTS = auto()  # of every user, and of every type that has a weight
    WEIGHT = auto()
    GOALS = auto()
    REPEATS = auto()
    AUDIENCE = auto()  # weight times the log of how many events its user had by then
    VALUES = auto()
    VALUE_SUM = auto()
    RATINGS = auto()
    RATING_SUM = auto()
    FIRST_AGE = auto()
    LAST_AGE = auto()


PAIR_COLUMNS = len(PairColumn)
USER_COLUMNS = len(UserColumn)
ITEM_HALF_LIVES = np.array([1 / 16, 1 / 4, 1, 4, 16, 1 / 2, 1, 1, 1 / 2])
"""The half-lives of the first columns of `ItemColumn`, in time units. The others do not decay."""
