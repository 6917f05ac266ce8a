"""Log time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shortlist.clock import Clock
from shortlist.times import DAY, HOUR, MINUTE, wall_clock

HOURLY = np.arange(2_000) * HOUR
DATES_ONLY = np.arange(100).repeat(40) * DAY


def test_a_gap_far_longer_than_the_usual_and_than_the_horizon_shrinks_to_a_usual_one():
    clock = Clock.of(np.append(HOURLY, HOURLY + HOURLY[-1] + 400 * DAY), 14 * DAY)
    assert clock.span == 3_999 * HOUR
    assert clock.moment_before(2_001 * HOUR) == HOURLY[-2]
    assert clock.moment_before(HOUR) == clock.newest - HOUR


def test_a_gap_well_within_the_horizon_stays():
    assert Clock.of(np.append(HOURLY, HOURLY[-1] + 7 * DAY), 14 * DAY).span == HOURLY[-1] + 7 * DAY


def test_the_gaps_of_a_monthly_log_are_usual_though_longer_than_the_horizon():
    assert Clock.of(np.arange(12) * 30 * DAY, 14 * DAY).span == 330 * DAY


@pytest.mark.parametrize("log", [HOURLY, DATES_ONLY])
@pytest.mark.parametrize("days_apart", [3, 13])
def test_a_trickle_counts_as_little_as_an_empty_stretch(log, days_apart):
    trickle = log[-1] + np.arange(1, 31) * days_apart * DAY
    trained = Clock.of(log, 14 * DAY)
    for clock in trained.with_events(trickle), Clock.of(np.append(log, trickle), 14 * DAY):
        assert clock.now == trained.now + trained.usual_gap


def test_a_low_season_at_a_tenth_of_the_usual_trade_ages_the_log():
    high = np.arange(0, 90 * DAY, 10 * MINUTE)
    times = np.append(high, high[-1] + np.arange(1, 2_000) * 100 * MINUTE)
    assert Clock.of(times, 14 * DAY).span == times[-1]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([0, 1, HOUR, DAY, 6 * DAY, 30 * DAY, 300 * DAY]), min_size=1, max_size=30), st.randoms()
)
def test_a_clock_does_not_depend_on_the_order_or_batching_of_events(gaps, random):
    trained, later = Clock.of(HOURLY, 14 * DAY), (np.cumsum(gaps) - 20 * DAY + random.choice([0, HOURLY[-1]])).tolist()
    at_once, followed, known = trained.with_events(np.array(later)), trained, HOURLY
    for moment in random.sample(later, len(later)):
        before, followed = followed, followed.with_events(np.array([moment]))
        if followed.keeps_times_of(before):
            assert (followed.log_time(known) == before.log_time(known)).all()
        known = np.append(known, moment)
    assert followed.model_dump() == at_once.model_dump() == trained.without_events().with_events(known).model_dump()
    assert (np.diff(followed.ages(np.sort(known))) <= 0).all()


def test_events_that_come_in_order_at_the_usual_pace_retime_nothing():
    trained = Clock.of(HOURLY[:1_000], 14 * DAY)
    assert trained.with_events(HOURLY[1_000:]).keeps_times_of(trained)


def test_an_event_dated_far_ahead_does_not_move_the_clock():
    times = wall_clock() - np.arange(100, 0, -1) * HOUR
    clock = Clock.of(np.append(times, wall_clock() + DAY), horizon=HOUR)
    assert (clock.newest, clock.is_complete) == (times[-1], False)
