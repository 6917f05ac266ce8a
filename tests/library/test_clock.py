"""Log time."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from shortlist.clock import Clock
from shortlist.times import DAY, HOUR, wall_clock

HOURLY = np.arange(2_000) * HOUR


def test_a_gap_far_longer_than_the_usual_and_than_the_horizon_shrinks_to_a_usual_one():
    later = HOURLY[-1] + 400 * DAY
    clock = Clock.of(np.append(HOURLY, later), 14 * DAY)
    assert clock.now == HOURLY[-1] + HOUR
    assert clock.moment_before(2 * HOUR) == HOURLY[-2]


def test_a_gap_within_the_horizon_stays():
    assert Clock.of(np.append(HOURLY, HOURLY[-1] + 13 * DAY), 14 * DAY).span == HOURLY[-1] + 13 * DAY


def test_the_gaps_of_a_monthly_log_are_usual_though_longer_than_the_horizon():
    assert Clock.of(np.arange(12) * 30 * DAY, 14 * DAY).span == 330 * DAY


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([1, HOUR, DAY, 30 * DAY, 3_000 * DAY]), min_size=1, max_size=20), st.integers(0, 20))
def test_live_events_extend_the_clock_as_a_new_training_would_and_keep_their_order(gaps, cut):
    live = HOURLY[-1] + np.cumsum(gaps)
    followed = Clock.of(HOURLY, 14 * DAY).after(live[:cut][::-1]).after(live[cut:])
    assert followed == Clock.of(np.append(HOURLY, live), 14 * DAY)
    assert (np.diff(followed.ages(np.append(HOURLY, live))) <= 0).all()


def test_an_event_dated_ahead_does_not_move_the_clock_past_today():
    clock = Clock.of(wall_clock() - np.arange(100, 0, -1) * HOUR, horizon=HOUR)
    assert clock.newest < clock.after(np.array([wall_clock() + DAY])).newest <= wall_clock()
