"""What a report holds. `dataclasses.asdict` gives its JSON.

A report is stored when its impressions expire, so a new field needs a default.
"""

from dataclasses import dataclass

from shortlist.data.experiments import Arm, Experiment


@dataclass(frozen=True, slots=True)
class Interval:
    """An estimate, and its 95% confidence interval over users."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Figure:
    """A mean over one arm's users."""

    mean: Interval
    difference: Interval | None = None
    """From the control, unless this is the control. With several challengers it is wider, so that all hold at once."""
    lift: float | None = None
    """The difference as a share of the control's mean, if that is above 0."""


@dataclass(frozen=True, slots=True)
class ArmReport:
    """The figures are None while the arm has fewer than two users."""

    arm: Arm
    planned_share: float
    users: int
    lists: int
    fell_back: int
    """Lists that another version answered. They count for this arm all the same, as do the degraded ones."""
    degraded: int
    conversion: Figure | None
    """The share of users with a goal event on an item of one of their lists."""
    on_recommended: Figure | None
    """Such events for each user."""
    goal_events: Figure | None
    """All goal events for each user, from their first list on. The verdict goes by this."""


@dataclass(frozen=True, slots=True)
class Report:
    experiment: Experiment
    running: bool
    arms: tuple[ArmReport, ...]
    """The first is the control."""
    split_p_value: float | None
    """The chance of a split of users at least this far from the plan. None while there are too few to tell."""
    split_is_sound: bool
    winner: str | None
    """An arm's name. Never one while the experiment runs, or if the split is not sound."""
    verdict: str
    """For a person, as are the warnings."""
    warnings: tuple[str, ...]
