"""What must be read off a log before its values mean anything: the range of its ratings, and the unit of durations."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from shortlist.data.event_log import EventLog
from shortlist.data.records import ItemRows
from shortlist.data.terms import numbers_of
from shortlist.data.times import DAY
from shortlist.errors import InvalidInputError
from shortlist.model.content.items import running_times_of
from shortlist.model.signals.meanings import Meanings, is_goal_type
from shortlist.model.spec import Goal, ModelSpec, Task
from shortlist.numeric.arrays import Doubles, Flags, Floats, Records, with_room
from shortlist.settings.signals import MINUTES, SignalSettings, ValueMeaning

_STRAY_RATINGS = 0.002
"""This share at either end does not count toward the scale: one 100 among stars would make every rating a poor one."""

_LONG_WATCH = 0.9
"""The quantile of watches that tells the unit. Many watches are abandoned, but the long ones are about whole."""

_WHOLE_WATCHES = {MINUTES: (0.15, 15.0), 1.0: (0.25, 4.0), 0.001: (0.25, 4.0), 3600.0: (0.5, 4.0)}
"""By the seconds in a unit of duration: the shares of a duration that a long watch may come to, if that is the unit."""

_MIN_WATCHES = 20
"""Fewer watches that fit no unit prove nothing against minutes."""

_FULL_PROGRESS = (1, 100)
"""Values that end at one of these, whatever the durations, are shares or percentages."""


class Calibration:
    """Reads the scales of one log's values. `items` is called only if the log has watches."""

    def __init__(
        self,
        log: EventLog,
        event_types: Sequence[str],
        items: Callable[[], Iterable[ItemRows]],
        settings: SignalSettings,
    ) -> None:
        self._log = log
        self._event_types = event_types
        self._items = items
        self._settings = settings

    def rating_range(self) -> tuple[float, float]:
        values = self._log.events["value"][self._has_value("rating")]
        if not len(values):
            return 0, 10
        lowest, highest = np.quantile(values, [_STRAY_RATINGS, 1 - _STRAY_RATINGS], method="nearest").tolist()
        return lowest, highest

    def settled(self, goal: Goal) -> SignalSettings:
        """Return the settings with a unit of duration. Raises if the goal depends on one that the log leaves open."""
        watch = self._settings.watch
        if watch.seconds_per_duration_unit is not None:
            return self._settings
        watches = self._log.events[self._has_value("watch_time") & (self._log.events["value"] > 0)]
        durations = self._durations(watches)
        values, durations = watches["value"][durations > 0], durations[durations > 0]
        unit = _duration_unit(values, durations) if len(values) else MINUTES
        watched = (self._event_types[key] for key in np.unique(watches["type"]))
        matters = goal != "all" and any(is_goal_type(name, goal, self._settings) for name in watched)
        if unit is None and matters and len(values) >= _MIN_WATCHES:
            raise InvalidInputError(
                f"The values of watches (typically {np.median(values):g}) do not look like seconds of the items' "
                f"{watch.duration_attribute} (typically {np.median(durations):g})",
                "say how much of the value makes "
                "1 of the duration with seconds_per_duration_unit under [signals.watch] in shortlist.toml. If the "
                'values are no times, such as percentages, set value = "nothing" under [signals.types.watch].',
            )
        watch = watch.model_copy(update={"seconds_per_duration_unit": unit or MINUTES})
        return self._settings.model_copy(update={"watch": watch})

    def signals(self, goal: Goal) -> Records:
        """Return a `SIGNAL` without an age for each event, as a model of this log with this goal would read it."""
        task = Task(goal=goal, horizon=DAY, repeats=True)
        spec = ModelSpec(task=task, time_unit=DAY, signals=self.settled(goal), rating_range=self.rating_range())
        meanings, running_times = Meanings(spec, self._event_types), np.zeros((0, 2), np.float32)
        if meanings.has_watches:
            running_times = with_running_times(running_times, self._items(), spec)
        return meanings.signals(self._log, running_times)

    def _has_value(self, kind: ValueMeaning) -> Flags:
        meanings = map(self._settings.types.get, self._event_types)
        is_of_kind = np.array([meaning is not None and meaning.value == kind for meaning in meanings])
        flags: Flags = is_of_kind[self._log.events["type"]] & ~np.isnan(self._log.events["value"])
        return flags

    def _durations(self, events: Records) -> Doubles:
        """Return the duration of each event's item, or NaN."""
        if not len(events):
            return np.empty(0)
        durations = np.full(events["item"].max() + 1, np.nan)
        for rows in self._items():
            durations = with_room(durations, int(rows.keys[-1]) + 1, np.nan)
            durations[rows.keys] = numbers_of(rows.attributes, self._settings.watch.duration_attribute)
        return np.asarray(durations[events["item"]])


def with_running_times(running_times: Floats, items: Iterable[ItemRows], spec: ModelSpec) -> Floats:
    """Return a copy of a table of running times, with those of these items in it."""
    running_times = running_times.copy()
    for rows in items:
        running_times = with_room(running_times, int(rows.keys[-1]) + 1)
        running_times[rows.keys] = running_times_of(rows, spec.signals.watch)
    return running_times


def _duration_unit(values: Floats, durations: Doubles) -> float | None:
    """Return the seconds in a unit of duration, or None if no usual unit makes the long watches about whole."""
    long_watch = np.quantile(values / durations, _LONG_WATCH)
    for unit, (least, most) in _WHOLE_WATCHES.items():
        if least <= long_watch / unit <= most:
            at_top = durations[values == values.max()]
            is_progress = values.max() in _FULL_PROGRESS and at_top.max() > 1.5 * at_top.min()
            return None if is_progress else unit
    return None
