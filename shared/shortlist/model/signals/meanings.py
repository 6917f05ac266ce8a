"""The settings' meanings of event types and contexts, as tables for one goal.

Whether an event meets the goal is decided here and in `weighing`, and nowhere else.
"""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from pyroaring import BitMap

from shortlist.data.event_log import EventLog
from shortlist.data.profile import Profile, mark_of, marks_of
from shortlist.errors import InvalidInputError
from shortlist.model.signals.event_weights import CONTEXT, MEANING, RatingScale, weigh
from shortlist.model.spec import Goal, ModelSpec
from shortlist.numeric.arrays import Floats, Records, Times
from shortlist.settings.signals import Meaning, SignalSettings

SESSION_VIEW = -1
"""The type key of a view that comes with a request. The store may have no type for views."""

_UNKNOWN = Meaning(role="interest", weight=0)
_UNDOING_BITS = 64
_CONTEXTS_REMEMBERED = 4_096


def is_goal_type(name: str, goal: Goal, signals: SignalSettings) -> bool:
    """Return whether events of a type can meet the goal.

    Those without a type always can, and a rejection never does.
    """
    return not signals.types.get(name, _UNKNOWN).is_negative and (goal == "all" or not name or name in goal)


def check_goal(goal: Goal, signals: SignalSettings) -> None:
    """Refuse a goal that names a type which can never meet it."""
    if goal == "all":
        return
    for name in goal:
        if not is_goal_type(name, goal, signals):
            raise InvalidInputError(
                f"The event type {name!r} speaks against an item, so it cannot be a goal",
                f"name another, or give it another meaning under [signals.types.{name}] in shortlist.toml.",
            )


def strong_times(log: EventLog, event_types: Sequence[str], goal: Goal, signals: SignalSettings) -> Times:
    """Return the times of the events that keep log time going: those of a goal type, and any consumption."""
    roles = [signals.types.get(name, _UNKNOWN).role for name in event_types]
    is_strong = [
        role == "consumption" or is_goal_type(name, goal, signals)
        for name, role in zip(event_types, roles, strict=True)
    ]
    times: Times = log.events["time"][np.array(is_strong)[log.events["type"]]]
    return times


class Meanings:
    """What the store's event types mean under a spec."""

    def __init__(self, spec: ModelSpec, event_types: Sequence[str]) -> None:
        self._spec = spec
        self._undoing = sorted({meaning.undoes for meaning in spec.signals.types.values()} - {()})
        # The two last rows stand for a type that is newer than the table, and for `SESSION_VIEW`.
        self._table: Records = np.zeros(len(event_types) + 2, MEANING)
        self._table["ignored"][-2] = True
        for key, name in [*enumerate(event_types), (SESSION_VIEW, self._view_type())]:
            self._fill(self._table[key], name)
        self._table["browsing"][SESSION_VIEW], self._table["ignored"][SESSION_VIEW] = True, False

        table = self._table[: len(event_types)]
        self._seen = _marks(np.flatnonzero(table["goal"] | table["consumption"] | table["rating"]))
        self._rejected = _marks(np.flatnonzero(table["rejects"]))
        self._bought = _marks(np.flatnonzero(table["returnable"]), [False])
        self._returned = _marks(np.flatnonzero(table["returns"])) | _marks(np.flatnonzero(table["quantity"]), [True])
        (lowest, highest), rating = spec.rating_range, spec.signals.rating
        self._scale = RatingScale(float(lowest), float(highest), rating.own_mean_from, float(rating.assumed_mean))
        self._context = lru_cache(_CONTEXTS_REMEMBERED)(self._read_context)

    @property
    def has_watches(self) -> bool:
        """Whether the meaning of some events depends on their items' durations."""
        return bool(self._table["watch"].any())

    def signals(self, log: EventLog, running_times: Floats, ages: Floats | None = None) -> Records:
        """Return a `SIGNAL` for each event. Without `ages`, every age is 0."""
        gradings = np.array([self._context(context)[0] for context in log.contexts], CONTEXT)
        ages = np.zeros(len(log.events), np.float32) if ages is None else ages
        return weigh(log.offsets, log.events, ages, self._table, gradings, running_times, self._scale)

    def context_flags(self, contexts: Sequence[str]) -> Floats:
        """Return a row for each context, which says which of the spec's event attributes it has."""
        flags = np.array([self._context(context)[1] for context in contexts], np.float32)
        return flags.reshape(len(contexts), len(self._spec.contexts))

    def seen(self, profile: Profile) -> BitMap:
        """Return the items that the user has consumed, rated or met the goal on."""
        return _union(profile, self._seen)

    def blocked(self, profile: Profile, signals: Records) -> BitMap:
        """Return the items that were disliked, or returned in full. The signals are those of the profile's events."""
        blocked = _union(profile, self._rejected)
        if self._returned.isdisjoint(profile.items):
            return blocked
        returned = BitMap(profile.events["item"][signals["blocked"]].tolist())
        if profile.total > len(profile.events):
            # A purchase that is too old for the profile may have been larger than its return, or later.
            is_purchase = np.isin(marks_of(profile.events), [*self._bought])
            returned -= _union(profile, self._bought) - BitMap(profile.events["item"][is_purchase].tolist())
        return blocked | returned

    def _view_type(self) -> str:
        """Return the type that a request's views are read as: the goal's, if that is a kind of view."""
        types, goal = self._spec.signals.types, self._spec.task.goal
        viewed = (name for name in goal if name in types and types[name].role == "interest")
        return "view" if goal == "all" else next(viewed, "view")

    def _fill(self, row: np.void, name: str) -> None:
        signals, goal = self._spec.signals, self._spec.task.goal
        meaning = signals.types.get(name, _UNKNOWN)
        is_goal = is_goal_type(name, goal, signals)
        if is_goal and (goal == "all" or meaning.role != "consumption"):
            row["weight"] = 1
        elif not meaning.is_negative:
            row["weight"] = meaning.weight
        row["goal"], row["whatever_value"] = is_goal, goal == "all"
        row["quantity"], row["rating"] = meaning.value == "quantity", meaning.value == "rating"
        row["watch"] = meaning.value == "watch_time"
        row["consumption"], row["intent"] = meaning.role == "consumption", meaning.role == "intent"
        row["browsing"] = name in signals.types and meaning.role in ("intent", "interest") and row["weight"] > 0
        row["ignored"] = not (row["weight"] or is_goal or meaning.is_negative or row["consumption"] or row["rating"])
        if meaning.role == "rejection":
            row["returns" if meaning.undoes else "rejects"] = True
        elif meaning.undoes:
            row["undoes"] = self._bit_of(meaning.undoes)
        undoers = [other for other in signals.types.values() if name in other.undoes]
        row["returnable"] = row["quantity"] or any(other.role == "rejection" for other in undoers)
        row["undone_by"] = sum({self._bit_of(other.undoes) for other in undoers})

    def _bit_of(self, undoes: tuple[str, ...]) -> int:
        return 1 << self._undoing.index(undoes) % _UNDOING_BITS

    def _read_context(self, context: str) -> tuple[tuple[float, bool], list[bool]]:
        attributes, watch = json.loads(context or "{}"), self._spec.signals.watch
        mode = attributes.get(watch.mode_attribute)
        grading = watch.exponents.get(mode, watch.default_exponent), mode in watch.paid_modes
        return grading, [attributes.get(name) == value for name, value in self._spec.contexts]


def _marks(type_keys: Iterable[int], signs: Sequence[bool] = (False, True)) -> set[int]:
    return {mark_of(int(key), negative) for key in type_keys for negative in signs}


def _union(profile: Profile, marks: set[int]) -> BitMap:
    return BitMap().union(*[items for mark, items in profile.items.items() if mark in marks])
