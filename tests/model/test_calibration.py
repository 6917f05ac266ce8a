"""The unit of durations, read off the watches."""

import numpy as np
import pytest

from shortlist.data.event_log import EVENT, EventLog
from shortlist.data.records import ItemRows
from shortlist.errors import InvalidInputError
from shortlist.model.signals.calibration import Calibration
from shortlist.settings.signals import SignalSettings

MINUTES = np.linspace(20, 180, 50)
RANDOM = np.random.default_rng(0)
WATCHED = RANDOM.integers(len(MINUTES), size=400)
SHARES = np.minimum(RANDOM.exponential(0.6, len(WATCHED)), 1)


def unit_of(values, durations, goal=("watch",), **watch):
    events = np.zeros(len(values), EVENT)
    events["item"], events["type"], events["value"] = WATCHED, 1, values
    items = ItemRows(np.arange(len(durations)), *[None] * 6, [{"duration": duration} for duration in durations])
    log = EventLog(np.array([0, len(events)]), events, [""])
    calibration = Calibration(log, ["", "watch"], lambda: [items], SignalSettings(watch=watch))
    return calibration.settled(goal).watch.seconds_per_duration_unit


@pytest.mark.parametrize("unit", [0.001, 1, 60, 3_600])
def test_the_unit_is_the_one_that_makes_long_watches_about_whole(unit):
    assert unit_of(SHARES * MINUTES[WATCHED] * 60, MINUTES * 60 / unit) == unit


def test_many_episodes_of_a_series_in_one_watch_are_still_minutes():
    assert unit_of(10 * SHARES * MINUTES[WATCHED] * 60, MINUTES) == 60


@pytest.mark.parametrize("values", [100 * SHARES, SHARES, SHARES * MINUTES[WATCHED] * 60_000])
def test_values_that_fit_no_unit_are_refused_unless_the_setting_is_given_or_they_do_not_matter(values):
    with pytest.raises(InvalidInputError, match="seconds_per_duration_unit"):
        unit_of(values, MINUTES)
    assert unit_of(values, MINUTES, seconds_per_duration_unit=7) == 7
    assert unit_of(values, MINUTES, goal="all") == 60
