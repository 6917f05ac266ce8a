"""Why an item is in a list, or where it fell out."""

import json
from dataclasses import replace

import pytest

from shortlist.data.experiments import Arm
from shortlist.data.queries import Boost, Filter, ListQuery, Repeats, Variety
from shortlist.data.records import Event, ItemChange
from shortlist.data.times import DAY
from shortlist.errors import InvalidInputError
from shortlist.live import Replica
from shortlist.live.in_process import open_recommender
from shortlist.recommend.explanation import ItemOutcome
from shortlist.recommend.feature_descriptions import describe_feature
from shortlist.store import Store
from tests.support.logs import START, planted_events
from tests.support.models import snapshot_of, train_on

USER = "user-0-0"
QUERY = ListQuery(USER, 10, explain=True)
BOUGHT = next(event.item_id for event in planted_events() if event.user_id == USER)


@pytest.fixture
def recommender(planted):
    with open_recommender(planted) as (_, opened):
        yield opened


@pytest.mark.parametrize(
    "query",
    [
        QUERY,
        replace(QUERY, user_id="a stranger"),
        replace(QUERY, variety=(Variety("colour", 4), Variety("genre", 3))),
        replace(QUERY, boosts=(Boost((Filter("genre", any_of=("genre-2",)),), 500),), session_item_ids=["item-1-1"]),
    ],
)
def test_each_item_of_a_list_has_its_rank_score_and_reasons_there(recommender, query):
    answer = recommender.recommend(query)
    explained = [recommender.explain(query, item_id) for item_id in answer.item_ids]
    assert [(one.recommended, one.rank) for one in explained] == [(True, rank) for rank in range(1, 11)]
    assert [one.score for one in explained] == answer.scores
    assert [one.reasons for one in explained] == answer.reasons
    assert [one.boost for one in explained] == [
        500 if query.boosts and item_id.startswith("item-2") else 1 for item_id in answer.item_ids
    ]
    funnel = recommender.funnel(query)
    assert replace(funnel.answer, warnings=()) == answer
    assert [funnel.candidates[one.item_id].sources for one in explained] == [one.sources for one in explained]


def test_an_item_below_the_list_has_the_rank_that_a_longer_list_gives_it(recommender):
    longer = recommender.recommend(replace(QUERY, count=200)).item_ids
    explained = recommender.explain(QUERY, longer[111])
    assert (explained.outcome, explained.rank) == (ItemOutcome.OUTRANKED, 112)
    assert "it ranked 112th of 225 candidates, and the list holds 10." in str(explained)


def test_the_rule_that_keeps_an_item_out_is_named(planted):
    events = [Event(USER, "item-1-0", "dislike", START + 99 * DAY), Event("bob", "stray", "purchase", START + DAY)]
    snapshot_of(
        planted, events, [ItemChange("item-1-1", hidden=True), ItemChange("item-1-2", available_until=START + DAY)]
    )
    filters = Filter("price", max=100), Filter("colour", any_of=("red", "green"))
    cases = [
        ("<nothing>", {}, ItemOutcome.UNKNOWN, "no item has this id"),
        ("item-1-1", {}, ItemOutcome.HIDDEN, "it is hidden"),
        ("item-1-2", {}, ItemOutcome.UNAVAILABLE, "available only until 2023-11-16 00:00 UTC"),
        ("stray", {}, ItemOutcome.UNLISTED, "does not list it"),
        ("item-1-3", {"exclude_item_ids": ["item-1-3"]}, ItemOutcome.EXCLUDED, "the request excludes it"),
        ("item-1-0", {}, ItemOutcome.REJECTED, "disliked or returned"),
        (BOUGHT, {}, ItemOutcome.SEEN, "already had it"),
        ("item-1-3", {"repeats": Repeats.ONLY}, ItemOutcome.NOT_SEEN, "repeats only"),
        ("item-1-3", {"session_item_ids": ["item-1-3"]}, ItemOutcome.BROWSED, "during this visit"),
        ("item-1-5", {"filters": filters}, ItemOutcome.FILTERED, "not pass filters[1] (colour is 'red' or 'green')."),
    ]
    with open_recommender(planted) as (_, recommender):
        for item_id, fields, outcome, words in cases:
            explained = recommender.explain(replace(QUERY, **fields), item_id)
            assert (explained.outcome, explained.rank, explained.recommended) == (outcome, None, False)
            assert words in str(explained)
        assert recommender.explain(replace(QUERY, repeats=Repeats.ALLOW), BOUGHT).rank
        assert "&lt;nothing&gt;" in recommender.explain(QUERY, "<nothing>")._repr_html_()
        with pytest.raises(InvalidInputError, match="item_id"):
            recommender.explain(QUERY, "")


def test_a_variety_rule_that_holds_an_item_back_is_named(recommender):
    third = recommender.recommend(QUERY).item_ids[2]
    explained = recommender.explain(replace(QUERY, variety=(Variety("colour", 9), Variety("genre", 2))), third)
    assert (explained.outcome, explained.rank) == (ItemOutcome.HELD_BACK, 3)
    assert explained.rule == "variety[1] (at most 2 for each value of genre)"


def test_items_beyond_a_small_shortlist_are_explained(planted):
    train_on(planted.changed("retrieval", candidates=20))
    with open_recommender(planted) as (_, recommender):
        candidates = recommender.funnel(QUERY).candidates
        outsider = next(item for item in (f"item-3-{n}" for n in range(59, 0, -1)) if item not in candidates)
        explained = recommender.explain(QUERY, outsider)
        assert (explained.outcome, explained.candidates, explained.sources) == (ItemOutcome.NOT_PROPOSED, 20, ())
        assert 10 < explained.rank <= 21
        assert "it would have ranked" in str(explained)

        varied = replace(
            QUERY, variety=(Variety("genre", 3), Variety("price", 1)), filters=(Filter("genre", none_of=("genre-3",)),)
        )
        refilled = recommender.recommend(varied).item_ids
        assert len(recommender.funnel(varied).candidates) > 20
        assert [recommender.explain(varied, item).rank for item in refilled] == list(range(1, 10))


def test_contributions_lift_the_best_item_and_sink_the_worst(planted):
    with open_recommender(planted) as (_, recommender):
        best, *_, worst = recommender.recommend(replace(QUERY, count=225)).item_ids
        first, last = recommender.explain(QUERY, best), recommender.explain(QUERY, worst)
    assert first.ordering == "ranker"
    assert sum(one.effect for one in first.contributions) > 0 > sum(one.effect for one in last.contributions)
    sizes = [abs(one.effect) for one in first.contributions]
    assert sizes == sorted(sizes, reverse=True)
    assert sum("its popularity," in one.description for one in last.contributions) <= 1
    assert len({one.description for one in last.contributions}) == len(last.contributions)
    largest = first.contributions[0]
    assert f"{largest.description} ({largest.feature})" in str(first)
    as_json = json.loads(json.dumps(first.to_dict(), allow_nan=False))
    assert (as_json["outcome"], as_json["rank"], as_json["text"]) == ("recommended", 1, str(first))
    assert as_json["contributions"][0]["feature"] == largest.feature


@pytest.mark.parametrize(("user_id", "baseline", "ordering"), [("", None, "trending"), (USER, "lightfm", "lightfm")])
def test_a_list_that_no_ranker_ordered_says_what_did(recommender, user_id, baseline, ordering):
    query, arm = replace(QUERY, user_id=user_id), Arm("trial", baseline=baseline)
    explained = recommender.explain(query, recommender.recommend(query, arm).item_ids[4], arm)
    assert (explained.rank, explained.ordering, explained.contributions) == (5, ordering, [])
    assert explained.personalized == bool(user_id)
    assert "The ranker did not order this list" in str(explained)


def test_every_feature_has_a_description_which_only_those_like_it_share(planted):

    with Store.open(planted) as store, Replica(store, planted) as replica:
        manifest = replica.view().manifests[1]
    described = {feature.name: describe_feature(feature.name, manifest) for feature in manifest.ranker.features}
    assert [name for name, text in described.items() if text == name.replace("_", " ")] == []
    assert len({described[name] for name in ("lightfm_z", "lightfm_rank", "trending", "item_share_decay_4")}) == 2
