"""Starting and stopping an experiment."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from shortlist.bundle.checks import check_bundle, read_manifest
from shortlist.data.experiments import Arm, Experiment
from shortlist.data.times import DAY, format_duration, to_datetime, wall_clock
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.model.signals.meanings import check_goal
from shortlist.retrieval.layout import BLEND
from shortlist.store import Store

ACTIVE = "active"
DEFAULT_DURATION = 14 * DAY
"""Whole weeks, because weekdays differ."""
DEFAULT_KEEP = 30 * DAY

_MAX_DURATION = 90 * DAY
"""The longest run of an experiment, and the longest that its impressions are then kept."""
_MAX_ARMS = 5
"""Each may be another version for every service to keep loaded."""
_MAX_WEIGHT = 1_000
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)
_VERSION = re.compile(r"[0-9]{1,9}")


def start(
    store: Store,
    arms: Sequence[str],
    *,
    name: str | None = None,
    weights: Sequence[int] | None = None,
    goal: str | None = None,
    duration: int = DEFAULT_DURATION,
    keep: int = DEFAULT_KEEP,
) -> Experiment:
    """Start an experiment. Each arm is `active`, a version, `blend` or a source, and the first is the control.

    `goal` is `all`, or event types with commas between; by default, what the active version predicts.
    """
    registry, now = store.models.registry(), wall_clock()
    if registry.active is None:
        raise NotReadyError("There is no model to experiment with", "import events and run `shortlist train`.")
    if name is not None and not _NAME.fullmatch(name):
        raise InvalidInputError(f"{name!r} cannot name an experiment", "use up to 64 letters, digits, dots and dashes.")
    if not (0 < duration <= _MAX_DURATION and 0 < keep <= _MAX_DURATION):
        raise InvalidInputError(
            f"An experiment runs, and then keeps its impressions, for at most {format_duration(_MAX_DURATION)} each",
            "choose a shorter time.",
        )
    active = next(read_manifest(model) for model in registry.models if model.version == registry.active)
    types = _goal(store, goal) if goal else active.task.goal
    baselines = [BLEND, *(source.name for source in active.sources)]
    experiment = Experiment(
        name or _free_name(store, now), _arms(arms, weights, baselines), types, now, now + duration, keep
    )
    for source in active.sources:
        if not source.quota and any(arm.baseline == source.name for arm in experiment.arms):
            raise InvalidInputError(
                f"The active version was trained with the source {source.name} off", "give it a quota, and train again."
            )
    for version in experiment.versions:
        check_bundle(store, version)
    store.experiments.add(experiment)
    return experiment


def stop(store: Store) -> Experiment:
    """End the running experiment before its time."""
    return store.experiments.stop()


def history(store: Store) -> list[Experiment]:
    """Return every experiment, oldest first. Only the last can be running."""
    return store.experiments.all()


def _arms(texts: Sequence[str], weights: Sequence[int] | None, baselines: Sequence[str]) -> tuple[Arm, ...]:
    if not 2 <= len(texts) <= _MAX_ARMS:
        raise InvalidInputError(f"An experiment compares 2 to {_MAX_ARMS} arms", "name them, as in `active trending`.")
    weights = weights or [1] * len(texts)
    if len(weights) != len(texts) or not all(1 <= weight <= _MAX_WEIGHT for weight in weights):
        raise InvalidInputError(
            f"The split does not fit the {len(texts)} arms", f"give each a whole number from 1 to {_MAX_WEIGHT:,}."
        )
    arms = []
    for index, (text, weight) in enumerate(zip(texts, weights, strict=True)):
        # The same arm twice is a test of the set-up, and each half needs a name.
        duplicates = texts[:index].count(text)
        arms.append(
            replace(_arm(text, baselines), name=f"{text}-{duplicates + 1}" if duplicates else text, weight=weight)
        )
    return tuple(arms)


def _arm(text: str, baselines: Sequence[str]) -> Arm:
    if _VERSION.fullmatch(text):
        return Arm(text, version=int(text))
    if text != ACTIVE and text not in baselines:
        raise InvalidInputError(
            f"{text!r} is not an arm", f"give a version's number, {ACTIVE}, or a baseline ({', '.join(baselines)})."
        )
    return Arm(text, baseline=None if text == ACTIVE else text)


def _goal(store: Store, text: str) -> tuple[str, ...] | Literal["all"]:
    goal = store.settings.changed("training", goal=text).training.goal or "all"
    check_goal(goal, store.settings.signals)
    if goal == "all":
        return goal
    stored = store.schema().event_types
    for name in goal:
        if name not in stored and name not in store.settings.signals.types:
            choices = ", ".join(["all", *filter(None, stored)])
            raise InvalidInputError(f"No event has the type {name!r}", f"choose the goal from {choices}.")
    return goal


def _free_name(store: Store, now: int) -> str:
    day = f"{to_datetime(now):%Y-%m-%d}"
    taken = {experiment.name for experiment in history(store)}
    return next(name for name in (day, *(f"{day}.{count + 2}" for count in range(len(taken)))) if name not in taken)
