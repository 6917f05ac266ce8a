import pyarrow as pa
import pytest

from shortlist.data.kinds import kind_of_value
from shortlist.data.records import Kind
from shortlist.io.readers.columns import snake_case
from shortlist.io.readers.kinds import infer_kind
from shortlist.io.readers.tags import split_tags


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("price", ["1,50 €", "n/a", "12,00 €"], Kind.NUMBER),
        ("price", ["1.5", "call us", "3"], Kind.NUMBER),
        ("year", [1999.0, 2004.0], Kind.NUMBER),
        ("feature_3", ["20", "7"], Kind.NUMBER),
        ("num_tags", [2, 3], Kind.NUMBER),
        ("number_of_pages", [120, 300], Kind.NUMBER),
        ("postcode", [80331, 10115], Kind.CATEGORY),
        ("postal_code", [80331, 10115], Kind.CATEGORY),
        ("brand_number", [12, 98], Kind.CATEGORY),
        ("brand", [12, 98], Kind.CATEGORY),
        ("categoryid", [12, 98], Kind.CATEGORY),
        ("postleitzahl", [80331, 10115], Kind.CATEGORY),
        ("area", ["01067", "80331"], Kind.CATEGORY),
        ("size", ["38", "40", "M", "L"], Kind.CATEGORY),
        ("volume", ["5 l", "300 ml", "2 l", "50 cl"], Kind.CATEGORY),
        ("organic", ["true", "false"], Kind.CATEGORY),
        ("author", ["Smith, Ann", "Smith, Bo", "Lee, Ann", "Lee, Bo"], Kind.CATEGORY),
        ("brand_name", ["The Very Old Tea Company", "Acme"], Kind.CATEGORY),
        ("title", ["1984", "300"], Kind.TEXT),
        ("title", ["Tea | Green", "Mug | Blue"], Kind.TEXT),
        ("blurb", ["A long walk, and then a longer one", "Soups for the cold months"], Kind.TEXT),
        ("genres", ["Drama", "War"], Kind.TAGS),
        ("mood", ["calm|sad", "calm"], Kind.TAGS),
        ("mood", ["calm, sad", "calm", "sad, wild, calm", "wild"], Kind.TAGS),
        ("mood", ["['calm', 'sad']", "[]"], Kind.TAGS),
        ("premiere", ["14.03.2026", "01.02.2020"], Kind.DATE),
        ("added_at", [1773522900], Kind.DATE),
        ("views", [1773522900], Kind.NUMBER),
        ("spare", ["n/a"], None),
    ],
)
def test_a_column_gets_the_kind_that_a_person_would_give_it(name, cells, kind):
    assert infer_kind(name, pa.array(cells)) is kind


@pytest.mark.parametrize(
    "cell",
    [
        "Drama | Sci Fi|Drama|",
        '["Drama", "Sci Fi"]',
        "['Drama', 'Sci Fi']",
        '{Drama,"Sci Fi"}',
        '[{"name": "Drama"}, "Sci Fi"]',
    ],
)
def test_every_spelling_of_a_list_gives_the_same_tags(cell):
    assert split_tags(cell, "|") == ["Drama", "Sci Fi"]


@pytest.mark.parametrize(
    ("name", "value", "kind"),
    [
        ("price", 12.5, Kind.NUMBER),
        ("num_tags", 2, Kind.NUMBER),
        ("organic", True, Kind.CATEGORY),
        ("genres", "Drama", Kind.TAGS),
        ("mood", ["calm"], Kind.TAGS),
        ("title", 1984, Kind.TEXT),
        ("brand_name", "The Very Old Tea Company", Kind.CATEGORY),
        ("blurb", "Soups for winter", Kind.CATEGORY),
        ("blurb", "Soups for the cold months", Kind.TEXT),
        ("premiere", "2026-03-14", Kind.DATE),
    ],
)
def test_an_attribute_gets_the_same_kind_live_and_from_a_file(name, value, kind):
    assert kind_of_value(name, value) is kind
    assert infer_kind(snake_case(name), pa.array([value])) is kind


@pytest.mark.parametrize(
    ("name", "value", "kind"),
    [
        ("track_number", 7, Kind.NUMBER),
        ("series_name", "Lost", Kind.CATEGORY),
        ("maker", "The Old Tea Company", Kind.CATEGORY),
    ],
)
def test_one_live_value_keeps_the_filters_that_its_type_suggests(name, value, kind):
    assert kind_of_value(name, value) is kind
