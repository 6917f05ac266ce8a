"""Files of items and of users."""

import pytest

from shortlist.data.records import ItemChange, Kind
from shortlist.errors import InvalidInputError
from tests.io.readers.importer import SAMPLES, Importer, at


@pytest.fixture
def importer(tmp_path):
    return Importer(tmp_path)


def test_the_summary_shows_each_kind(importer):
    summary = importer.run("--items", SAMPLES / "items.csv")
    assert (
        "title (text), genres (tags), brand (category), postcode (category), price (number), released_at (date)"
        in summary
    )


def test_settings_overrule_a_kind_and_the_store_remembers_it(importer):
    settings = importer.file('[importing.item_kinds]\nsize = "category"\n', "home/shortlist.toml")
    importer.run("--items", importer.file("id,Size\na,38\n"))
    settings.unlink()
    importer.run("--items", importer.file("id,size\nb,40\n"))
    assert [item.attributes for item in importer.items().values()] == [{"size": "38"}, {"size": "40"}]


def test_a_word_among_numbers_is_named_with_the_setting_that_allows_it(importer):
    message = importer.refusal("--items", importer.file("id,price\na,1\nb,2\nc,free\n"))
    assert "row 4, column 'price': 'free'" in message
    assert "[importing.item_kinds]" in message


def test_a_file_changes_only_what_it_names_and_an_empty_cell_clears(importer):
    importer.run("--items", importer.file("id,brand,price,hidden,available_until\na,x,1,yes,2030-01-01\nb,y,2,yes,\n"))
    importer.run("--items", importer.file("id,price,available_until\na,,\n"))
    importer.run(
        "--items", importer.file('{"id": "b", "brand": null}\n{"id": "c", "price": 3, "hidden": false}', "i.json")
    )
    assert importer.items()["a"] == ItemChange("a", {"brand": "x"}, hidden=True)
    assert importer.items()["b"] == ItemChange("b", {"price": 2}, hidden=True)


def test_a_category_from_a_file_equals_one_that_was_sent_live(importer):
    with importer.store() as store:
        store.upsert_items([ItemChange("live", {"brandNo": "7", "organic": True})])
    importer.run("--items", importer.file("id,Brand No,organic\nfiled,7.0,TRUE\n"))
    assert importer.items()["filed"].attributes == importer.items()["live"].attributes


def test_categories_that_look_alike_are_pointed_out(importer):
    summary = importer.run("--items", importer.file("id,brand\na,Acme\nb,ACME\n"))
    assert "'Acme' and 'ACME' stay two categories" in summary


def test_a_release_is_found_by_its_usual_names_and_may_be_a_year(importer):
    importer.run("--items", importer.file("id,Release Date\na,1999\n"))
    assert importer.items()["a"].attributes == {"released_at": at("1999-01-01")}


def test_recbole_declares_kinds_in_its_header(importer):
    importer.run(
        "--items", importer.file("item_id:token\tyear:token\tclass:token_seq\n1\t1995\tWar Drama\n", "ml.item")
    )
    assert importer.items()["1"].attributes == {"year": "1995", "class": ["War", "Drama"]}


def test_the_id_column_is_asked_for_when_it_is_unknown_or_in_doubt(importer):
    assert "--item-map item_id=COLUMN" in importer.refusal("--items", importer.file("code,price\na,1\n"))
    assert "either could be item_id" in importer.refusal("--items", importer.file("id,sku\n1,a\n"))
    importer.run("--items", importer.file("id,sku\n1,a\n"), "--item-map", "item_id=sku")
    importer.run("--items", importer.file("item_id,sku\nb,2\n"))
    assert list(importer.items()) == ["a", "b"]


def test_a_cell_that_reads_like_a_column_name_does_not_make_its_row_the_header(importer):
    table = importer.file("code,scheme,price\na,own,1\nb,sku,2\n")
    importer.run("--items", table, "--item-map", "item_id=1")
    assert importer.kinds() == {"scheme": Kind.CATEGORY, "price": Kind.NUMBER}


def test_a_snapshot_drops_the_rest_but_an_empty_one_is_refused(importer):
    importer.run("--items", importer.file("id\na\nb\n"))
    assert "empty" in importer.refusal(
        "--items", importer.file("id\n"), "--events", SAMPLES / "events.csv", "--snapshot"
    )
    assert importer.report("--items", importer.file("id\na\n"), "--snapshot")["items"]["dropped"] == 1
    assert importer.items()["b"].hidden


def test_what_identifies_a_user_is_stored_only_on_request(importer):
    table = importer.file("Customer ID,First Name,email,age,zip\n007,Ann,ann@example.org,41,80331\n")
    assert "First Name (personal), email (personal)" in importer.run("--users", table)
    assert importer.users() == {"007": {"age": 41, "zip": "80331"}}
    importer.run("--users", table, "--keep", "first_name")
    assert importer.users()["007"]["first_name"] == "Ann"


def test_the_error_for_a_kind_set_by_mistake_names_an_import_that_cures_it(tmp_path):
    importer = Importer(tmp_path)
    with importer.store() as store:
        store.upsert_items([ItemChange("tea", {"genre": "green", "price": "12.50"})])
        with pytest.raises(InvalidInputError, match=r"import --items.*item_id and genre:tags"):
            store.upsert_items([ItemChange("jam", {"genre": ["red", "sweet"]})])

    importer.run("--items", importer.file("item_id,genre:tags,price:number\njam,red|sweet,3\n"))

    assert importer.items()["tea"].attributes == {"genre": ["green"], "price": 12.5}
