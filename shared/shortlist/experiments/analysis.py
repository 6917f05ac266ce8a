"""From what each user did to a report: the figures, the checks, and a verdict."""

from collections.abc import Iterator, Sequence

import numpy as np

from shortlist.data.experiments import Experiment
from shortlist.data.times import to_datetime
from shortlist.experiments.figures import ArmReport, Report
from shortlist.experiments.intervals import figures_of, split_p_value
from shortlist.store.outcomes import UserOutcome

_SAMPLE_RATIO_ALPHA = 0.001
"""A sample ratio mismatch is tested for at every look, so a false alarm must be far rarer than a finding."""
_MIN_ACTIVE_USERS = 30
"""Users with a goal event, in the smallest arm if all did equally well. With fewer the intervals are too rough."""
_NOTABLE_SHARE = 0.01


def analyse(experiment: Experiment, users: Sequence[UserOutcome], running: bool) -> Report:
    """Return an experiment's report, from the outcomes of its users."""
    arms = _arm_reports(experiment, users)
    p_value = split_p_value([arm.users for arm in arms], experiment.shares)
    is_sound = p_value is None or p_value >= _SAMPLE_RATIO_ALPHA
    active = sum(user.goal_events > 0 for user in users)
    if not is_sound:
        leader, verdict = None, "No verdict: the users are not split as planned, so some arm's lists are being lost."
    elif active * min(experiment.shares) < _MIN_ACTIVE_USERS:
        leader, verdict = None, f"No verdict: it takes about {_MIN_ACTIVE_USERS} users with a goal event in each arm."
    else:
        leader = _leader(arms)
        verdict = _verdict(experiment, leader, running)
    warnings = tuple(_warnings(experiment, arms, users))
    return Report(experiment, running, arms, p_value, is_sound, None if running else leader, verdict, warnings)


def _arm_reports(experiment: Experiment, users: Sequence[UserOutcome]) -> tuple[ArmReport, ...]:
    groups = [[user for user in users if user.arm == index] for index in range(len(experiment.arms))]
    on_recommended = [np.array([user.on_recommended for user in group]) for group in groups]
    figures = (
        figures_of([counts > 0 for counts in on_recommended]),
        figures_of(on_recommended),
        figures_of([np.array([user.goal_events for user in group]) for group in groups]),
    )
    return tuple(
        ArmReport(
            arm,
            share,
            len(group),
            sum(user.lists for user in group),
            sum(user.fell_back for user in group),
            sum(user.degraded for user in group),
            *own,
        )
        for arm, share, group, own in zip(
            experiment.arms, experiment.shares, groups, zip(*figures, strict=True), strict=True
        )
    )


def _leader(arms: Sequence[ArmReport]) -> str | None:
    """Return the best treatment that is clearly ahead of the control, or the control if it clearly beats all."""
    leads = {one.arm.name: one.goal_events.difference for one in arms if one.goal_events and one.goal_events.difference}
    if ahead := {name: lead.value for name, lead in leads.items() if lead.low > 0}:
        return max(ahead, key=ahead.__getitem__)
    return arms[0].arm.name if sum(lead.high < 0 for lead in leads.values()) == len(arms) - 1 else None


def _verdict(experiment: Experiment, leader: str | None, running: bool) -> str:
    if running:
        standing = f"Arm {leader} is ahead" if leader else "No arm is clearly ahead"
        return f"{standing} so far. The verdict comes at the end, on {to_datetime(experiment.ends_at):%F %R} UTC."
    if leader:
        return f"Arm {leader} wins: its users have more goal events, by more than chance explains."
    return "No winner: no arm is ahead by more than chance explains."


def _warnings(experiment: Experiment, arms: Sequence[ArmReport], users: Sequence[UserOutcome]) -> Iterator[str]:
    if experiment.stopped_at is not None:
        yield "It was stopped early. If that was because of its figures, a false winner is likelier than 1 in 20."
    for one in arms:
        for count, what in (one.fell_back, "came from another version"), (one.degraded, "were degraded"):
            if count > _NOTABLE_SHARE * one.lists:
                yield f"{count / one.lists:.0%} of the lists of arm {one.arm.name} {what}: see the services' logs."
    if (crossed := sum(user.crossed for user in users)) > _NOTABLE_SHARE * len(users):
        yield (
            f"{crossed / len(users):.0%} of the users have merged ids in different arms. "
            "Each counts for their first, which makes the arms look more alike."
        )
    if any(user.goal_events for user in users) and not any(user.on_recommended for user in users):
        yield "No goal event names a list that held its item: send each list's recommendation_id back with its events."
