import json

import pandas as pd
import pyarrow.parquet as pq
import pytest

from shortlist.datasets.simulation import simulate_cinema, simulate_shop
from shortlist.errors import InvalidInputError

PAIR = ["user_id", "item_id"]
both = pytest.mark.parametrize("simulate", [simulate_cinema, simulate_shop])


def joined(simulation):
    events, items, users = (table.to_pandas() for table in (simulation.events, simulation.items, simulation.users))
    return events.merge(items, on="item_id").merge(users, on="user_id")


def pairs(table):
    return set(zip(table["user_id"], table["item_id"], strict=True))


@pytest.fixture(scope="module")
def cinema():
    log = joined(simulate_cinema())
    return log.assign(genre=log["genres"].str[0])


@pytest.fixture(scope="module")
def shop():
    return joined(simulate_shop())


@both
@pytest.mark.parametrize(("events", "users", "items"), [(1, 1, 1), (50, 200, 5), (50, 3, 1000), (5000, 100, 300)])
def test_the_sizes_are_exactly_those_asked_for(simulate, events, users, items):
    simulation = simulate(events, users, items, days=30)
    log = joined(simulation)
    assert (len(log), len(simulation.users), len(simulation.items)) == (events, users, items)
    assert log["timestamp"].is_monotonic_increasing
    assert log["timestamp"].max() - log["timestamp"].min() < pd.Timedelta(days=30)


@both
def test_the_seed_settles_everything(simulate):
    assert simulate(2000, 100, 100, seed=1) == simulate(2000, 100, 100, seed=1)
    assert simulate(2000, 100, 100, seed=1).events != simulate(2000, 100, 100, seed=2).events


def test_impossible_sizes_are_refused():
    with pytest.raises(InvalidInputError, match="0 users"):
        simulate_cinema(100, 0, 10)


def test_a_few_items_and_users_have_much_of_the_log(cinema):
    for column in PAIR:
        counts = cinema[column].value_counts()
        assert 0.35 < counts.head(len(counts) // 10).sum() / len(cinema) < 0.8


def test_nothing_is_touched_before_it_comes_out(cinema, shop):
    for log in (cinema, shop):
        assert (log["timestamp"] >= log["released_at"]).all()


def test_hits_change_and_newcomers_keep_arriving(cinema):
    month = cinema["timestamp"].dt.month
    first, last = (set(cinema[month == number]["item_id"].value_counts().head(20).index) for number in (1, 6))
    assert 0 < len(first & last) < 15
    for column in PAIR:
        assert (month.groupby(cinema[column]).min() == 6).mean() > 0.03


def test_users_keep_to_their_genres_and_age_hints_at_which(cinema):
    films = cinema.drop_duplicates(PAIR)
    as_before = films["genre"] == films.groupby("user_id")["genre"].shift(5)
    by_chance = (films["genre"].value_counts(normalize=True) ** 2).sum()
    assert as_before[films.groupby("user_id").cumcount() >= 5].mean() > 1.5 * by_chance
    shares = pd.crosstab(films["age_group"], films["genre"], normalize="index")
    assert (shares.max() / shares.min()).median() > 1.5


def test_watches_are_in_seconds_and_unfinished_films_are_rated_lower(cinema):
    watches, ratings = (cinema[cinema["event_type"] == name] for name in ("watch", "rating"))
    watches = watches.assign(finished=watches["value"] > 0.85 * 60 * watches["duration"])
    assert 0.5 < watches["finished"].mean() < 0.9
    means = ratings.merge(watches[[*PAIR, "finished"]], on=PAIR).groupby("finished")["value"].mean()
    assert 1 <= means[False] < means[True] - 1 <= 9


def test_the_shop_is_a_funnel_whose_best_sellers_are_not_the_most_viewed(shop):
    counts = shop["event_type"].value_counts()
    assert counts["view"] > 10 * counts["purchase"] > 0
    assert counts["add_to_cart"] > counts["purchase"]
    viewed, bought = (shop[shop["event_type"] == name]["item_id"].value_counts() for name in ("view", "purchase"))
    assert len(set(viewed.head(20).index) & set(bought.head(20).index)) < 14


def test_shoppers_buy_what_they_viewed_and_buy_it_again(shop):
    purchases = shop[shop["event_type"] == "purchase"]
    assert pairs(purchases) <= pairs(shop[shop["event_type"] == "view"])
    assert 0.15 < purchases.duplicated(PAIR).mean() < 0.7


def test_written_files_say_that_they_are_simulated(tmp_path):
    simulation = simulate_cinema(500, 50, 50)
    simulation.write(tmp_path / "new")
    for name in ("events", "items", "users"):
        table = pq.read_table(tmp_path / "new" / f"{name}.parquet")
        assert table.to_pylist() == getattr(simulation, name).to_pylist()
        assert b"Simulated" in table.schema.metadata[b"origin"]


@pytest.mark.parametrize("repeats", [True, False])
def test_a_split_holds_what_known_users_touched_after_the_cutoff(tmp_path, repeats):
    simulation = simulate_shop(5000, 200, 100, days=60)
    simulation.write_split(tmp_path, horizon_days=14, repeats=repeats)
    split = json.loads((tmp_path / "split.json").read_text())
    past, future = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("events", "future"))
    log = simulation.events.to_pandas()
    later = log[log["timestamp"] >= pd.Timestamp(split["cutoff"], tz="UTC")]
    assert len(past) + len(later) == len(log)
    assert later["timestamp"].dt.date.nunique() == split["horizon_days"] == 14
    assert pairs(future) == pairs(later[later["user_id"].isin(past["user_id"])]) - (set() if repeats else pairs(past))
    assert (split["events"], split["test_users"]) == (len(past), future["user_id"].nunique())


def test_a_horizon_longer_than_the_log_is_refused(tmp_path):
    with pytest.raises(InvalidInputError, match="does not split"):
        simulate_cinema(500, 50, 50, days=10).write_split(tmp_path, horizon_days=14, repeats=False)
