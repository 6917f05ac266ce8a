"""Chooses from the log whichever of the goal, the horizon and repeats the user left open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shortlist.bundle.manifest import Manifest
from shortlist.data.event_log import EventLog
from shortlist.data.log_time import LogTime
from shortlist.data.profile import newest_of_each_type
from shortlist.data.records import Snapshot
from shortlist.data.times import DAY, HOUR, parse_duration
from shortlist.errors import InvalidInputError, NotReadyError, option
from shortlist.model.signals.calibration import Calibration
from shortlist.model.signals.meanings import check_goal, is_goal_type, strong_times
from shortlist.model.signals.visits import VISIT_PAUSE
from shortlist.model.spec import Goal, Task
from shortlist.numeric.arrays import Times, owners_of
from shortlist.settings import Settings

_MIN_GOAL_EVENTS = 500
_MIN_GOAL_SHARE = 0.1
"""A goal needs `_MIN_GOAL_EVENTS` events or, in a small log, this share of the positives."""

_HORIZONS = (HOUR, 6 * HOUR, DAY, 3 * DAY, 7 * DAY, 14 * DAY, 30 * DAY, 90 * DAY, 180 * DAY)
_HORIZONS_PER_LOG = 10
"""Enough for six windows with a history before them."""

_RETURN_GAP_QUANTILE = 0.75
"""The horizon covers this quantile of the gaps between a user's visits."""

_MIN_EVENTS_PER_HORIZON = 3_000
"""The horizon is long enough to hold this many events."""

_MIN_REPEAT_SHARE = 0.15
"""Lists hold repeats when this share of the goal events are repeats on a later day."""

_USERS_SAMPLED = 50_000
"""About this many users are enough to choose the horizon and repeats."""

_MIN_SETTLING_EVENTS = 5_000
"""A choice that was made on fewer events is not remembered."""


@dataclass(frozen=True, slots=True)
class TaskChoice:
    """A task, and what the manifest records of how it was chosen."""

    task: Task
    settled_at: int | None
    """How many events the log had when the task was chosen, if that was enough to remember the choice."""
    event_types: list[str]
    """The event types that the log had."""
    notes: Sequence[str]


def choose_task(snapshot: Snapshot, timestamps: Times, settings: Settings, latest: Manifest | None) -> TaskChoice:
    """Return the task: each part as the settings give it, as `latest` chose it, or else as the log suggests.

    `timestamps` are the times of the log's events, in order.
    """
    given, names, events = settings.training, snapshot.schema.event_types, len(snapshot.log.events)
    counts = dict(zip(names, np.bincount(snapshot.log.events["type"], minlength=len(names)).tolist(), strict=True))
    counts = {name: count for name, count in counts.items() if count}
    remembered, sample = _remembered_choices(latest, counts), _sample(snapshot.log)
    goal = _checked(given.goal, counts, settings) if given.goal else remembered.get("goal") or _goal(counts, settings)
    strong = np.sort(strong_times(snapshot.log, names, goal, settings.signals))
    horizon = parse_duration(given.horizon) if given.horizon else remembered.get("horizon")
    if horizon is None:
        horizon = _horizon(
            sample, LogTime.from_times(timestamps, strong, _HORIZONS[-1] // _HORIZONS_PER_LOG), strong, events
        )
    if latest and latest.task.goal != goal:
        remembered.pop("repeats", None)
    repeats = given.repeats if given.repeats is not None else remembered.get("repeats")
    if repeats is None:
        signals = Calibration(sample, names, lambda: snapshot.items, settings.signals).signals(goal)
        repeats = bool(signals["repeat"].sum() > _MIN_REPEAT_SHARE * signals["goal"].sum())
    task = Task(goal=goal, horizon=horizon, repeats=repeats)

    open_choices = [name for name in Task.model_fields if getattr(given, name) is None]
    how = "kept from the last training" if remembered.keys() >= set(open_choices) else "chosen from the log"
    notes = [f"Predicting {task}" + (f" ({', '.join(open_choices)} {how})." if open_choices else ".")]
    unknown = [
        name for name in counts if not (name in settings.signals.types or is_goal_type(name, goal, settings.signals))
    ]
    notes += [f"The event type {name!r} is {settings.signals.describe(name)}." for name in unknown]
    fills_windows = (
        LogTime.from_times(timestamps, strong, horizon).span > given.windows * horizon
        and events >= _MIN_SETTLING_EVENTS
    )
    settled_at = latest.task_settled_at if latest and remembered else events if fills_windows else None
    return TaskChoice(task, settled_at, list(counts), notes)


def _remembered_choices(latest: Manifest | None, counts: dict[str, int]) -> dict[str, Any]:
    """Return the parts of the task that the last training chose. An option that it was given was for that run alone."""
    if latest is None or not _still_holds(latest, counts):
        return {}
    return {name: value for name, value in latest.task if latest.settings["training"][name] is None}


def _still_holds(latest: Manifest, counts: dict[str, int]) -> bool:
    """Return whether the last choice stands.

    A new event type, or a log of twice the size, reopens it. So does a goal whose events are gone.
    """
    has_goal = latest.task.goal == "all" or any(name in counts for name in latest.task.goal)
    is_small = sum(counts.values()) < 2 * (latest.task_settled_at or 0)
    return has_goal and is_small and counts.keys() <= set(latest.event_types)


def _checked(goal: Goal, counts: dict[str, int], settings: Settings) -> Goal:
    check_goal(goal, settings.signals)
    if goal != "all" and (missing := [name for name in goal if name not in counts]):
        raise InvalidInputError(
            f"The log has no {missing[0]!r} events", f"choose a goal from {_listed(counts)}, or all."
        )
    return goal


def _goal(counts: dict[str, int], settings: Settings) -> Goal:
    """Return the strongest kind of event that the log has enough of."""
    types = settings.signals.types.items()
    meanings = {
        name: meaning for name, meaning in types if name in counts and meaning.weight and not meaning.is_negative
    }
    positives = sum(counts[name] for name in meanings)
    goal: list[str] = []
    for role in ("consumption", "intent", "interest"):
        goal += [name for name, meaning in meanings.items() if meaning.role == role]
        if goal and sum(counts[name] for name in goal) >= min(_MIN_GOAL_EVENTS, _MIN_GOAL_SHARE * positives):
            return tuple(sorted(goal))
    raise NotReadyError(
        f"No event shows that a user likes an item (the types are {_listed(counts)})",
        f"import such events, "
        f"name the types to predict with {option('goal')}, or give them a meaning "
        "under [signals.types] in shortlist.toml.",
    )


def _horizon(log: EventLog, log_time: LogTime, strong: Times, events: int) -> int:
    """Return the shortest round horizon in which most users return and enough events fall, if the log has room."""
    times = log_time.at(log.events["time"])
    span = max(log_time.now - np.quantile(log_time.at(strong), 0.01), 1)
    gaps = np.diff(times)[np.diff(owners_of(log.offsets)) == 0]
    returns = gaps[gaps > VISIT_PAUSE]
    wanted = max(
        np.quantile(returns, _RETURN_GAP_QUANTILE) if len(returns) else 0, span * _MIN_EVENTS_PER_HORIZON / events
    )
    possible = [horizon for horizon in _HORIZONS if horizon <= span / _HORIZONS_PER_LOG] or [_HORIZONS[0]]
    return next((horizon for horizon in possible if horizon >= wanted), possible[-1])


def _sample(log: EventLog) -> EventLog:
    """Return a sample of whole users, with only the latest events of one who would outweigh the rest."""
    owners = owners_of(log.offsets)
    stride = max(1, np.count_nonzero(np.diff(log.offsets)) // _USERS_SAMPLED)
    return newest_of_each_type(log.where((owners - owners[0]) % stride == 0))


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(repr(name) for name in counts)
