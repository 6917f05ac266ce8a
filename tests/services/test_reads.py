"""The contract of Recommend, RelatedItems and Rerank, in every way of running."""

from collections import Counter
from datetime import UTC, datetime

import pytest

from shortlist.client import Boost, Filter, Variety
from shortlist.errors import InvalidInputError
from shortlist.v1 import recommender_pb2 as api
from tests.services.shop import AISLES, RARE, attributes_of, ids, purchases_of, share_of

FAN = "books-fan-1"


@pytest.mark.parametrize("aisle", AISLES)
def test_a_user_gets_a_full_list_of_unseen_items_from_their_aisle(client, aisle):
    answer = client.recommend(f"{aisle}-fan-3", count=0)
    scores = [item.score for item in answer.items]
    assert len(set(ids(answer))) == len(answer.items) == 20
    assert not set(ids(answer)) & set(purchases_of(f"{aisle}-fan-3"))
    assert share_of(aisle, answer) >= 0.8
    assert scores == sorted(scores, reverse=True)
    assert (answer.model_version, answer.personalized, answer.degraded) == ("2", True, False)


def test_each_list_has_an_id_of_its_own(client):
    assert len({client.recommend(FAN).recommendation_id for _ in range(3)} - {""}) == 3


@pytest.mark.parametrize("user_id", ["", "a stranger"])
def test_an_unknown_user_gets_what_sells(client, user_id):
    answer = client.recommend(user_id)
    assert not answer.personalized
    assert len(answer.items) == 20
    assert sum(int(item_id.partition("-")[2]) < 30 for item_id in ids(answer)) >= 14


def test_a_count_beyond_the_catalogue_gives_every_unseen_item_once(client):
    listed = ids(client.recommend(FAN, count=1_000))
    assert len(listed) == len(set(listed)) == 600 - len(purchases_of(FAN))


def test_a_session_personalises_and_stores_nothing(client):
    session = ["toys-0", "toys-1", "toys-4", "toys-5", "not in the catalogue"]
    answer = client.recommend("a visitor", session_item_ids=session)
    assert answer.personalized
    assert share_of("toys", answer) >= 0.7
    assert not set(session) & set(ids(answer))
    assert not client.recommend("a visitor").personalized


def test_excluding_what_was_shown_gives_the_next_page(client):
    first = ids(client.recommend(FAN))
    second = ids(client.recommend(FAN, exclude_item_ids=[*first, "not in the catalogue"]))
    assert len(second) == 20
    assert not set(first) & set(second)


@pytest.mark.parametrize(
    ("filters", "passes"),
    [
        ([Filter(attribute="aisle", any_of=["toys", "music"])], lambda item: item["aisle"] in ("toys", "music")),
        ([Filter(attribute="aisle", none_of=["books"])], lambda item: item["aisle"] != "books"),
        ([Filter(attribute="tags", any_of=["sale"])], lambda item: "sale" in item["tags"]),
        ([Filter(attribute="edition", none_of=["rare"])], lambda item: "edition" not in item),
        ([Filter(attribute="price", min=100, max=120)], lambda item: 100 <= item["price"] <= 120),
        (
            [Filter(attribute="released_at", after=datetime(2020, 5, 1, tzinfo=UTC))],
            lambda item: item["released_at"] >= "2020-05",
        ),
        (
            [Filter(attribute="released_at", before=datetime(2020, 1, 20, 12, tzinfo=UTC))],
            lambda item: item["released_at"] < "2020-01-21",
        ),
        (
            [Filter(attribute="tags", none_of=["sale"]), Filter(attribute="price", min=50)],
            lambda item: "sale" not in item["tags"] and item["price"] >= 50,
        ),
    ],
)
def test_a_filtered_list_is_full_and_every_item_passes(client, filters, passes):
    listed = ids(client.recommend(FAN, filters=filters))
    assert len(listed) == 20
    assert all(passes(attributes_of(item_id)) for item_id in listed)


def test_a_bound_of_zero_is_a_bound(client):
    assert not client.recommend(FAN, filters=[Filter(attribute="price", max=0)]).items


def test_a_filter_that_passes_half_a_percent_finds_all_of_it(client):
    listed = ids(client.recommend(FAN, filters=[Filter(attribute="edition", any_of=["rare"])]))
    assert sorted(listed) == sorted(set(RARE) - set(purchases_of(FAN)))


def test_an_unknown_attribute_is_refused_with_the_known_ones(client):
    with pytest.raises(InvalidInputError, match=r"colour.*aisle.*price"):
        client.recommend(FAN, filters=[Filter(attribute="colour", any_of=["red"])])


def test_repeats_can_be_allowed_or_be_all_there_is(client):
    bought = set(purchases_of(FAN))
    assert set(ids(client.recommend(FAN, repeats="only"))) == bought
    assert bought < set(ids(client.recommend(FAN, count=1_000, repeats="allow")))
    assert not bought & set(ids(client.recommend(FAN, count=1_000, repeats="exclude")))


def test_variety_caps_each_value_and_still_fills_the_list(client):
    listed = ids(client.recommend(FAN, variety=[Variety(attribute="brand", at_most=2)]))
    assert set(Counter(attributes_of(item_id)["brand"] for item_id in listed).values()) == {2}
    assert len(listed) == 20


def test_a_boost_lifts_or_buries_what_passes_its_filters(client):
    def on_sale(factor):
        boost = Boost(filters=[Filter(attribute="tags", any_of=["sale"])], factor=factor)
        return sum("sale" in attributes_of(item_id)["tags"] for item_id in ids(client.recommend(FAN, boosts=[boost])))

    assert on_sale(0.01) < on_sale(1) < on_sale(100)


def test_reasons_are_true_and_leave_the_order_alone(client):
    plain, explained = client.recommend(FAN), client.recommend(FAN, explain=True)
    reasons = [reason for item in explained.items for reason in item.reasons]
    causes = {reason.item_id for reason in reasons if reason.kind == api.REASON_KIND_BECAUSE_OF}
    assert ids(explained) == ids(plain)
    assert all(item.reasons for item in explained.items)
    assert not any(item.reasons for item in plain.items)
    assert all(reason.text and reason.kind for reason in reasons)
    assert causes
    assert causes <= set(purchases_of(FAN))


def test_similar_items_come_from_the_same_aisle(client):
    answer = client.related_items(["music-2"], count=10)
    assert len(answer.items) == 10
    assert "music-2" not in ids(answer)
    assert share_of("music", answer) >= 0.8


def test_what_is_taken_together_is_the_other_of_the_pair(client):
    assert ids(client.related_items(["garden-6"], relation="taken_together"))[0] == "garden-7"


def test_related_items_honour_filters_and_exclusions(client):
    cheap = [Filter(attribute="price", max=30)]
    first = ids(client.related_items(["music-2"], count=5, filters=cheap))
    second = ids(client.related_items(["music-2"], count=5, filters=cheap, exclude_item_ids=first))
    assert len({*first, *second}) == 10
    assert all(attributes_of(item_id)["price"] <= 30 for item_id in first + second)


@pytest.mark.parametrize("aisle", ["books", "toys"])
def test_rerank_gives_each_item_once_in_the_users_order_with_unknown_ones_last(client, aisle):
    user_id = f"{aisle}-fan-5"
    liked = next(f"{aisle}-{number}" for number in range(99) if f"{aisle}-{number}" not in purchases_of(user_id))
    listed = ids(client.rerank(user_id, ["unknown", "music-90", liked, "garden-90", "music-90"]))
    assert (listed[0], sorted(listed[1:3]), listed[3:]) == (liked, ["garden-90", "music-90"], ["unknown"])
