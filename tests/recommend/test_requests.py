"""What a request's fields mean: filters, warnings, padding and the order of a reranking."""

from dataclasses import replace

import pytest

from shortlist.data.queries import Boost, Filter, ListQuery, RelatedQuery, Relation, Repeats, RerankQuery
from shortlist.data.records import Event, ItemChange
from shortlist.data.times import DAY, MINUTE, wall_clock
from shortlist.live.in_process import open_recommender
from tests.support.logs import START, group_of
from tests.support.models import lists_for, snapshot_of, train_on

USER = "user-0-0"
NO, YES = "item-0-50", "item-0-51"


@pytest.mark.parametrize(
    ("no", "yes"), [("False", "True"), (False, True), ("FALSE", "yes"), ("N", "Y"), ("0", "1"), (0.0, 1.0)]
)
def test_a_flag_matches_however_it_is_spelled(planted, no, yes):
    snapshot_of(planted, [], [ItemChange(NO, {"in_stock": no}), ItemChange(YES, {"in_stock": yes})])
    with open_recommender(planted) as (_, recommender):
        for spelling in "False", "false", "NO", "0":
            only, without = (
                recommender.recommend(ListQuery(count=500, filters=(rule,)))
                for rule in (Filter("in_stock", any_of=(spelling,)), Filter("in_stock", none_of=(spelling,)))
            )
            assert (only.item_ids, only.warnings) == ([NO], ())
            assert {NO, YES} & {*without.item_ids} == {YES}


def test_a_letter_is_no_flag_among_other_values(planted):
    snapshot_of(planted, [], [ItemChange(f"item-0-{n}", {"grade": grade}) for n, grade in enumerate("AFN")])
    assert lists_for(planted, [""], filters=(Filter("grade", any_of=("F",)),)) == [["item-0-1"]]


def test_a_filter_value_that_no_item_has_is_named(planted):
    filters = Filter("colour", none_of=("red", "Blue")), Filter("price", none_of=("3", "0.5"))
    boosts = (Boost((Filter("tags", any_of=("sale",)),), 2),)
    with open_recommender(planted) as (_, recommender):
        assert recommender.recommend(ListQuery(USER, filters=filters, boosts=boosts)).warnings == [
            "filters[0]: no item's colour is 'Blue'.",
            "filters[1]: no item's price is '0.5'.",
            "boosts[0].filters[0]: no item's tags is 'sale'.",
        ]
        assert len(recommender.related(RelatedQuery([NO], filters=filters)).warnings) == 2


def test_items_that_only_fill_up_a_related_list_say_so(planted):
    visit = [Event("ann", item, "purchase", START + DAY) for item in ("kite", "item-1-3")]
    train_on(planted, visit, [ItemChange("kite", {"genre": "genre-2"})])
    with open_recommender(planted) as (_, recommender):
        together, similar, unknown = (
            recommender.related(RelatedQuery([item], relation, count=4))
            for item, relation in [
                ("kite", Relation.TAKEN_TOGETHER),
                ("kite", Relation.SIMILAR),
                ("?", Relation.SIMILAR),
            ]
        )
    assert (together.item_ids[0], together.fallback) == ("item-1-3", [False, True, True, True])
    assert (similar.fallback, unknown.fallback) == ((), [True] * 4)


def test_a_disliked_item_is_reranked_last(planted):
    ((best, second),) = lists_for(planted, [USER], 2)
    snapshot_of(planted, [Event(USER, best, "dislike", START + 100 * DAY)])
    with open_recommender(planted) as (_, recommender):
        answer = recommender.rerank(RerankQuery(USER, [best, "unknown", "item-3-59", second]))
    assert answer.item_ids == [second, "item-3-59", "unknown", best]
    assert sorted(answer.scores, reverse=True) == answer.scores


def test_the_present_visits_views_and_carts_come_back_only_if_repeats_are_allowed(planted):
    train_on(planted.changed("training", repeats=True))
    ((bought, *_),) = lists_for(planted, [USER], repeats=Repeats.ONLY)
    session, now = ("item-3-0", bought), wall_clock()
    visit = [("item-3-1", "view", 5), ("item-3-2", "add_to_cart", 25), ("item-3-3", "view", 120)]
    snapshot_of(planted, [Event(USER, item, kind, now - minutes * MINUTE) for item, kind, minutes in visit])
    browsed = {*session, "item-3-1", "item-3-2"}
    for repeats in Repeats:
        (items,) = lists_for(planted, [USER], 300, session_item_ids=session, repeats=repeats)
        assert browsed & {*items} == (browsed if repeats is Repeats.ALLOW else set())
        assert ("item-3-3" in items) == (repeats is not Repeats.ONLY)


def test_session_items_are_views_which_make_a_list_personal(planted):
    query = ListQuery(count=300, session_item_ids=["item-2-0", "item-2-4"])
    with open_recommender(planted) as (_, recommender):
        answer = recommender.recommend(query)
        assert not recommender.recommend(replace(query, repeats=Repeats.ONLY)).item_ids
    assert [group_of(item) for item in answer.item_ids[:10]].count(2) >= 8
