"""Counting and searching, on each database."""

import pytest

from shortlist.data.records import Event, ItemChange
from shortlist.data.times import DAY, HOUR
from shortlist.store import browsing

TITLES = {"1": "The Long Night", "2": "Night 100%", "night": "Day", "4": 'Долгая "Ночь"', "5": "Noon"}


def test_a_search_finds_every_word_in_titles_and_ids_and_nowhere_else(store):
    store.upsert_items([ItemChange(id_, {"title": title, "mood": "night"}) for id_, title in TITLES.items()])
    expected = {
        "night": ["night", "1", "2"],
        "NIGHT long": ["1"],
        "%": ["2"],
        "n_on": [],
        '"ночь"': ["4"],
        "title": [],
        "": ["1", "2", "night"],
    }
    assert {text: browsing.search_items(store.database, text, 3) for text in expected} == expected


@pytest.mark.parametrize(("most_counted", "one_in"), [(100, 1), (10, 3)])
def test_a_census_counts_a_short_log_and_estimates_a_long_one(store, monkeypatch, most_counted, one_in):
    monkeypatch.setattr(browsing, "MAX_COUNTED", most_counted)
    visit = [("view", DAY + HOUR), ("view", DAY + 23 * HOUR), ("purchase", 5 * DAY)]
    store.record_events([Event(f"user-{user}", "a", *event) for user in range(9) for event in visit])
    census = browsing.take_census(store.database)
    assert (census.users, census.items, census.events, census.one_in) == (9, 1, 27, one_in)
    assert (census.by_day, census.by_type) == ({DAY: 18, 5 * DAY: 9}, {"view": 18, "purchase": 9})
