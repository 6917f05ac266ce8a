"""The settings' meanings of event types and contexts, as tables for one goal."""

import json
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from pyroaring import BitMap

from shortlist.arrays import Floats, Records
from shortlist.profile import Profile, mark_of
from shortlist.recipe import Recipe
from shortlist.settings.signals import Meaning
from shortlist.signals.weighing import CONTEXT, MEANING

_UNKNOWN = Meaning(role="interest", weight=0)
_CONTEXTS_REMEMBERED = 4_096


class Meanings:
    """What the store's event types mean under a recipe."""

    def __init__(self, recipe: Recipe, event_types: Sequence[str]) -> None:
        self._recipe = recipe
        self._seen: set[int] = set()
        self._barred: set[int] = set()
        self.table: Records = np.zeros(len(event_types) + 1, MEANING)
        self.table[:-1] = [self._add(key, name) for key, name in enumerate(event_types)]
        self._context = lru_cache(_CONTEXTS_REMEMBERED)(self._read_context)

    def seen(self, profile: Profile) -> BitMap:
        """The items with an event of a goal type, or a rating."""
        return _union(profile, self._seen)

    def barred(self, profile: Profile) -> BitMap:
        """The items that were disliked or returned."""
        return _union(profile, self._barred)

    def contexts(self, contexts: Sequence[str]) -> tuple[Records, Floats]:
        """For each context: how a watch in it is graded, and which of the recipe's event attributes it has."""
        rows = [self._context(context) for context in contexts]
        flags = np.array([row[1] for row in rows], np.float32).reshape(len(rows), len(self._recipe.contexts))
        return np.array([row[0] for row in rows], CONTEXT), flags

    def _add(self, key: int, name: str) -> tuple[float | bool, ...]:
        meaning, goal = self._recipe.signals.types.get(name, _UNKNOWN), self._recipe.task.goal
        is_goal = goal == "all" or not name or name in goal
        if is_goal or meaning.value == "rating":
            self._seen |= {mark_of(key, False), mark_of(key, True)}
        if meaning.role == "rejection":
            self._barred |= {mark_of(key, False), mark_of(key, True)}
        elif meaning.value == "quantity":
            self._barred.add(mark_of(key, True))
        weight = meaning.weight * (meaning.role != "rejection")
        if is_goal and (goal == "all" or meaning.role != "consumption"):
            weight = 1
        values = (meaning.value == kind for kind in ("quantity", "rating", "watch_time"))
        return weight, is_goal, goal == "all", meaning.role == "intent", *values

    def _read_context(self, context: str) -> tuple[tuple[float, bool], list[bool]]:
        attributes, watch = json.loads(context or "{}"), self._recipe.signals.watch
        mode = attributes.get(watch.mode_attribute)
        grading = watch.exponents.get(mode, watch.default_exponent), mode in watch.paid_modes
        return grading, [attributes.get(name) == value for name, value in self._recipe.contexts]


def _union(profile: Profile, marks: set[int]) -> BitMap:
    return BitMap().union(*[items for mark, items in profile.items.items() if mark in marks])
