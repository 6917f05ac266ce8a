"""Log time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shortlist.data.log_time import LogTime
from shortlist.data.times import DAY, HOUR, MINUTE, wall_clock

HOURLY = np.arange(2_000) * HOUR
DATES_ONLY = np.arange(100).repeat(40) * DAY
UNIT = 14 * DAY


def clock_of(*parts, unit=UNIT):
    times = np.sort(np.concatenate(parts))
    return LogTime.from_times(times, times, unit)


def test_a_long_gap_takes_next_to_no_time():
    log_time = clock_of(HOURLY, HOURLY + 500 * DAY)
    assert abs(log_time.span - 2 * HOURLY[-1]) < UNIT / 8
    assert log_time.moment_before(log_time.span - HOURLY[-2]) == HOURLY[-2]
    assert [log_time.moment_before(duration) for duration in (0, HOUR)] == [log_time.newest, log_time.newest - HOUR]


def test_one_view_long_after_an_export_ages_it_by_less_than_a_period():
    trained, view = clock_of(HOURLY), HOURLY[-1:] + 900 * DAY
    followed = trained.with_events(view, view[:0])
    assert followed.now - trained.now < UNIT / 16
    assert followed.keeps_times_of(trained)


def test_weekends_stay():
    weekdays = HOURLY[HOURLY // DAY % 7 < 5]
    assert clock_of(weekdays).span == weekdays[-1]


def test_the_gaps_of_a_monthly_log_are_usual_though_longer_than_the_horizon():
    assert clock_of(np.arange(12) * 30 * DAY).span == 330 * DAY


@pytest.mark.parametrize("log", [HOURLY.repeat(20), DATES_ONLY.repeat(10)])
@pytest.mark.parametrize(("days_apart", "each"), [(3, 1), (13, 1), (10, 5)])
def test_a_trickle_counts_about_as_little_as_an_empty_stretch(log, days_apart, each):
    trickle = log[-1] + np.arange(1, 31).repeat(each) * days_apart * DAY
    trained, empty = clock_of(log), clock_of(log, trickle[-1:])
    for log_time in trained.with_events(trickle, trickle), clock_of(log, trickle):
        assert log_time.now - empty.now < (0.15 if days_apart > 7 else 0.5) * UNIT
    assert trained.with_events(trickle, trickle).keeps_times_of(trained)


def test_a_low_season_ages_the_log_and_so_does_a_lasting_fall():
    high = np.arange(0, 90 * DAY, 10 * MINUTE)
    assert clock_of(high, high[-1] + np.arange(1, 4_000) * 30 * MINUTE).span > 172 * DAY
    assert clock_of(high, high[-1] + np.arange(1, 2_000) * 500 * MINUTE).span > 90 * DAY + 4 * UNIT


def test_neither_later_growth_nor_one_rush_shrinks_the_rest():
    year = np.arange(0, 365 * DAY, HOUR)
    for more in np.arange(344 * DAY, year[-1], MINUTE // 4), np.zeros(100_000, np.int64):
        assert clock_of(year, more).span == year[-1]


def test_weak_events_do_not_keep_time_going():
    views = HOURLY[-1] + HOURLY
    assert clock_of(HOURLY).with_events(views, views[:0]).span < HOURLY[-1] + 0.4 * UNIT


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([0, 1, HOUR, DAY, 6 * DAY, 300 * DAY]), min_size=1, max_size=30), st.randoms())
def test_a_clock_does_not_depend_on_the_order_or_batching_of_events(gaps, random):
    trained, later = clock_of(HOURLY), np.cumsum(gaps) - 20 * DAY + random.choice([0, HOURLY[-1]])
    at_once, followed, known = trained.with_events(later, later), trained, HOURLY
    for moment in np.array(random.sample(later.tolist(), len(later)))[:, None]:
        before, followed = followed, followed.with_events(moment, moment)
        if followed.keeps_times_of(before):
            assert (followed.at(known) == before.at(known)).all()
        known = np.append(known, moment)
    assert followed.model_dump() == at_once.model_dump() == trained.restarted(known, known).model_dump()
    assert (np.diff(followed.ages(np.sort(known))) <= 0).all()


def test_an_event_dated_far_ahead_does_not_move_the_clock():
    times = wall_clock() - np.arange(100, 0, -1) * HOUR
    log_time = clock_of(times, [wall_clock() + DAY], unit=HOUR)
    assert (log_time.newest, log_time.is_complete) == (times[-1], False)
