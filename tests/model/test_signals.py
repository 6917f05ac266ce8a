"""From events to signals, on worked examples."""

import json

import numpy as np
import pytest

from shortlist.data.event_log import EVENT
from shortlist.data.log_time import LogTime
from shortlist.data.profile import NEWEST_EVENTS, Profile, log_of
from shortlist.data.records import ItemRows
from shortlist.data.times import DAY, HOUR, MINUTE
from shortlist.model.columns import PairColumn, UserColumn
from shortlist.model.content.items import ItemContent
from shortlist.model.signals.encoder import EventEncoder
from shortlist.model.signals.event_weights import watch_grade
from shortlist.model.signals.meanings import Meanings
from shortlist.model.spec import ModelSpec, Task
from shortlist.settings.method import LightFMSettings
from shortlist.settings.signals import SignalSettings

TYPES = [
    "",
    "view",
    "bookmark",
    "purchase",
    "watch",
    "rating",
    "dislike",
    "refund",
    "return",
    "cart",
    "remove_from_cart",
]
FILM, SERIES, NO_DURATION, ZERO_DURATION = range(4)
ITEMS = [{"duration": 100.0}, {"duration": 100.0, "type": "series"}, {}, {"duration": 0.0}, *[{}] * 26]
NOW = 100
CONTEXTS = sorted(["", *(json.dumps({"mode": mode}) for mode in ("purchase", "rental", "subscription"))])


def encoder_for(goal=("purchase", "rating", "watch"), **fields):
    spec = ModelSpec(task=Task(goal=goal, horizon=10 * DAY, repeats=False), time_unit=10 * DAY, **fields)
    content = ItemContent.empty(spec.items).with_room(len(ITEMS))
    content.write(ItemRows(np.arange(len(ITEMS)), *[None] * 6, ITEMS), spec.items, spec.signals.watch)
    log_time = LogTime.from_times(*[np.arange(NOW + 1) * DAY] * 2, spec.task.horizon)
    return EventEncoder(spec, Meanings(spec, TYPES), log_time, content, len(ITEMS))


def event(kind, item=0, value=np.nan, day=NOW, mode=None):
    return day * DAY, item, TYPES.index(kind), value, CONTEXTS.index(json.dumps({"mode": mode}) if mode else "")


def profile_of(*events):
    return Profile.from_events(np.array(sorted(events), EVENT), CONTEXTS)


def signals_of(*events, **fields):
    return encoder_for(**fields).signals(log_of([profile_of(*events)]))


def user_batch_of(*events, **fields):
    return encoder_for(**fields).user_batch([profile_of(*events)])


@pytest.mark.parametrize(
    ("share", "exponent", "grade"),
    [(1, 1.5, 2), (1, 1.0, 3), (1, 0.7, 3), (0.1, 1.5, 0), (1.5, 1.5, 5), (2, 1.5, 6), (3, 1.5, 8), (50, 1.0, 8)],
)
def test_the_watch_grade(share, exponent, grade):
    assert watch_grade(float(share), exponent) == grade


@pytest.mark.parametrize(
    ("item", "minutes", "mode", "grade", "meets_goal"),
    [
        (FILM, 100, "subscription", 2, True),
        (FILM, 100, "purchase", 3, True),
        (FILM, 300, None, 8, True),
        (FILM, 10, "subscription", 0, False),
        (FILM, 10, "rental", 0, True),
        (FILM, 40, "subscription", 0, False),
        (SERIES, 40, "subscription", 0, True),
        (NO_DURATION, 1, None, 2, True),
        (ZERO_DURATION, 1, None, 2, True),
    ],
)
def test_a_watch_weighs_its_grade_over_the_largest(item, minutes, mode, grade, meets_goal):
    (signal,) = signals_of(event("watch", item, 60 * minutes, mode=mode))
    assert (signal["weight"], signal["goal"]) == (grade / 8, meets_goal)


def test_a_rating_is_a_positive_from_the_users_own_mean():
    signals = signals_of(*(event("rating", item, value) for item, value in enumerate([6, 7, 8, 9, 10])))
    assert signals["weight"].tolist() == [0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("rating_range", "value", "is_positive"),
    [((1, 5), 1, False), ((1, 5), 2, False), ((-1, 1), -1, False), ((1, 1), 1, True)],
)
def test_a_low_rating_is_no_positive_whatever_the_users_mean_unless_all_are_equal(rating_range, value, is_positive):
    signals = signals_of(*(event("rating", item, value) for item in range(8)), rating_range=rating_range)
    assert signals[["weight", "goal"]].tolist() == [(is_positive, is_positive)] * 8


@pytest.mark.parametrize(("rating_range", "values"), [((0, 10), [6, 6.5]), ((1, 5), [3.5, 3.6])])
def test_with_few_ratings_the_mean_is_taken_as_six_and_a_half_of_ten(rating_range, values):
    signals = signals_of(
        *(event("rating", item, value) for item, value in enumerate(values)), rating_range=rating_range
    )
    assert signals["goal"].tolist() == [False, True]


def test_goal_events_and_any_rating_make_an_item_seen_but_views_and_bookmarks_do_not():
    events = event("purchase", 0), event("rating", 1, 1), event("view", 2), event("bookmark", 3), event("", 4)
    assert user_batch_of(*events, goal=("purchase",)).seen.tolist() == [0, 1, 4]


def test_any_consumption_makes_an_item_seen_whatever_the_goal():
    assert user_batch_of(event("purchase", 0), event("watch", 1), event("view", 2), goal=("rating",)).seen.tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize("goal", [("purchase",), "all"])
def test_a_requests_session_items_are_views_and_not_had(goal):
    encoder = encoder_for(goal)
    session, stored = (
        encoder.user_batch([encoder.with_session(Profile(), [0])]),
        user_batch_of(event("view"), goal=goal),
    )
    np.testing.assert_array_equal(session.pairs, stored.pairs)
    assert (session.pairs[0, PairColumn.CONSUMED], session.seen.tolist(), session.browsed.tolist()) == (0, [], [0])


def test_a_bookmark_is_a_signal_of_its_own():
    user_batch = user_batch_of(event("bookmark", 0), event("view", 1))
    assert user_batch.items.tolist() == [1, 0]
    assert user_batch.pairs[:, [PairColumn.INTENT, PairColumn.DECAY_1]].tolist() == [[0, pytest.approx(0.2)], [1, 0.5]]


@pytest.mark.parametrize("goal", [("purchase",), "all"])
def test_what_was_disliked_or_returned_is_blocked(goal):
    assert user_batch_of(
        event("dislike", 0), event("purchase", 1, -2), event("purchase", 2, 2), goal=goal
    ).blocked.tolist() == [0, 1]


@pytest.mark.parametrize("goal", [("purchase",), "all"])
@pytest.mark.parametrize(
    ("history", "kept"),
    [
        ([("purchase", 10), ("purchase", -1), ("purchase", 10)], [9, 10]),
        ([("purchase", 10), ("return", 1)], [9]),
        ([("purchase", 10), ("purchase", -4), ("return", -6)], []),
        ([("purchase", 2), ("purchase", 2), ("return", 3)], [1]),
        ([("purchase", 3), ("purchase", 5), ("return", np.nan)], [3]),
        ([("view", np.nan), ("purchase", np.nan), ("return", np.nan), ("view", np.nan)], []),
        ([("purchase", 1), ("purchase", -1), ("purchase", 1)], [1]),
        ([("return", 5), ("purchase", 1)], [1]),
    ],
)
def test_a_return_takes_back_its_quantity_and_bars_the_item_only_if_nothing_is_left(history, kept, goal):
    events = [event(kind, 0, value, day) for day, (kind, value) in enumerate(history, 90)]
    signals, user_batch = signals_of(*events, goal=goal), user_batch_of(*events, goal=goal)
    assert np.expm1(signals["value"][signals["goal"]]).tolist() == pytest.approx(kept)
    assert user_batch.blocked.tolist() == ([] if kept else [0])
    assert user_batch.is_known(0) == bool(kept)


def test_a_return_on_the_date_of_its_purchase_comes_after_it():
    assert user_batch_of(event("purchase", 0, 2), event("purchase", 0, -2)).blocked.tolist() == [0]


def test_a_small_return_does_not_bar_an_item_whose_purchase_has_left_the_profile():
    later = [(DAY * 3 + second, *event("purchase", 1, 1)[1:]) for second in range(NEWEST_EVENTS)]
    assert not len(user_batch_of(event("purchase", 0, 10, 1), event("purchase", 0, -1, 2), *later).blocked)


@pytest.mark.parametrize("goal", [("purchase",), "all"])
def test_a_disliked_item_is_no_positive_even_if_it_was_watched(goal):
    signals = signals_of(event("watch", 0, day=99), event("dislike", 0), event("dislike", 1), goal=goal)
    assert signals[["weight", "goal"]].tolist() == [(0, False)] * 3


def test_removing_from_the_cart_undoes_the_earlier_carts_and_nothing_else():
    history = ["bookmark", "cart", "cart", "remove_from_cart", "cart"]
    signals = signals_of(*(event(kind, day=day) for day, kind in enumerate(history, 90)))
    assert signals["weight"].tolist() == [0.5, 0, 0, 0, 0.5]
    assert signals["intent"].tolist() == [True, False, False, False, True]


@pytest.mark.parametrize("kind", ["refund", "view"])
def test_many_weak_events_leave_the_strong_ones_in_a_profile(kind):
    purchases = [event("purchase", item, 1, day=item) for item in range(20)]
    flood = [(90 * DAY + hour * HOUR // 10, *event(kind, 20 + hour % 10)[1:]) for hour in range(2 * NEWEST_EVENTS)]
    before, after = user_batch_of(*purchases), user_batch_of(*purchases, *flood)
    assert after.items[-20:].tolist() == before.items.tolist()
    if kind == "refund":
        np.testing.assert_array_equal(after.pairs, before.pairs)
        np.testing.assert_array_equal(after.users, before.users)


def test_what_was_browsed_in_the_present_visit_is_known():
    minutes_ago = {("view", 0): 200, ("view", 1): 50, ("cart", 2): 25, ("cart", 3): 9, ("remove_from_cart", 3): 8}
    events = [(NOW * DAY - ago * MINUTE, *event(*what)[1:]) for what, ago in minutes_ago.items()]
    assert sorted(user_batch_of(*events, event("purchase", 4)).browsed) == [1, 2]
    assert not len(user_batch_of(*events[:2]).browsed)


def test_an_unknown_type_has_weight_only_as_a_goal_or_by_the_settings():
    signals = SignalSettings(types={"Refund": {"role": "interest", "weight": 0.25}})
    weights = [
        signals_of(event("refund"), **fields)["weight"][0]
        for fields in ({}, {"goal": ("refund",)}, {"signals": signals})
    ]
    assert weights == [0, 1, 0.25]


def test_with_goal_all_every_event_counts_whatever_its_type_or_value():
    signals = signals_of(
        event("view", 0), event("rating", 1, 0), event("refund", 2), event("watch", FILM, 1, NOW - 1), goal="all"
    )
    assert signals[["weight", "goal"]].tolist() == [(1, True)] * 4


def test_events_on_one_pair_in_one_day_count_once_at_the_strongest():
    user_batch = user_batch_of(
        event("view"), event("purchase", 0, 1), event("purchase", 0, 2), event("purchase", day=NOW - 10)
    )
    assert user_batch.pairs[0, [PairColumn.GOALS, PairColumn.DECAY_1]].tolist() == pytest.approx([2, 1.5])
    assert user_batch.users[0, [UserColumn.EVENTS, UserColumn.VISITS, UserColumn.REPEAT_SHARE]].tolist() == [4, 2, 0.5]


@pytest.mark.parametrize(
    ("settings", "weight"),
    [
        ({"recency": "power"}, 0.6**8),
        ({"recency": "power", "power": 1}, 0.6),
        ({}, 0.05 + 0.5),
        ({"recency": "none"}, 1),
    ],
)
def test_recency_weights(settings, weight):
    user_batch = user_batch_of(event("purchase", day=60), lightfm=LightFMSettings(**settings))
    assert user_batch.pairs[0, PairColumn.AFFINITY] == pytest.approx(weight, rel=1e-5)


def test_a_users_row_has_the_share_of_each_context():
    events = (event("watch", item, mode=mode) for item, mode in enumerate(["rental", "rental", "rental", "purchase"]))
    user_batch = user_batch_of(*events, contexts=[("mode", "purchase"), ("mode", "rental")])
    assert user_batch.users[0, len(UserColumn) :].tolist() == [0.25, 0.75]
