"""Real exports, and what each must be read as."""

import json
import tomllib

import pytest

from shortlist.data.records import Kind
from tests.io.readers.importer import Importer, at


@pytest.fixture
def importer(tmp_path):
    return Importer(tmp_path)


@pytest.fixture
def samples(test_data):
    return test_data.parent / "samples"


def test_a_shops_day_is_read_by_its_column_names(importer, samples):
    summary = importer.run("--events", samples / "shop-day.csv", "--map", "value=Quantity", "--event-type", "purchase")
    assert "259 stored" in summary
    assert "20 with no user" in summary
    assert "a negative one is a return" in summary
    assert len(importer.events()) == 259
    assert "17850" in importer.column("user_id")
    assert min(importer.column("value")) < 0


def test_dat_files_are_read_by_position(importer, samples):
    maps = [f"--map={field}" for field in ("user_id=1", "item_id=2", "value=3", "timestamp=4")]
    importer.run("--events", samples / "ratings.dat", "--items", samples / "movies.dat", *maps, "--event-type=rating")
    assert importer.column("event_type") == ["rating"] * 200
    rating = next(event for event in importer.events() if (event["user_id"], event["item_id"]) == ("2", "0104257"))
    assert (rating["value"], rating["timestamp"]) == (8, 1364690142_000000)
    assert importer.items()["0022279"].attributes["column_3"] == ["Comedy", "Drama"]


def test_a_german_spreadsheet_needs_no_options(importer, samples):
    importer.run("--events", samples / "spreadsheet.csv")
    assert importer.column("user_id") == ["Käufer-01", "Käufer-01", "Käufer-02", "NA"]
    assert importer.column("item_id") == ["007", "7", "Größe-M", "007"]
    assert importer.column("value") == [1.5, 2, 1250, 1]
    assert importer.column("timestamp")[1] == at("2026-03-14T18:40")


def test_an_analytics_export_keeps_ids_past_a_floats_precision(importer, samples):
    importer.run("--events", samples / "analytics.jsonl")
    assert set(importer.users()) == {"9007199254740992", "9007199254740993"}
    assert importer.column("timestamp")[0] == at("2026-03-03T09:15")
    assert importer.column("event_type") == ["view", "view", "add_to_cart", "purchase"]
    assert importer.column("attributes") == ['{"device":"ios"}'] * 4


def test_ambiguous_dates_are_refused_until_the_order_is_given(importer, samples):
    message = importer.refusal("--events", samples / "ambiguous-dates.csv")
    assert "day and month cannot be told apart" in message
    assert "--date-order day-first" in message
    importer.run("--events", samples / "ambiguous-dates.csv", "--date-order", "day-first")
    assert importer.column("timestamp")[0] == at("2026-04-03")


def test_the_rekko_layout_brings_its_signals_and_availability(importer, samples):
    report = importer.report("--preset", "rekko", samples / "cinema")
    counts = {name: row["events"] for name, row in report["events"]["types"].items()}
    assert counts == {"watch": 7, "rating": 2, "bookmark": 1}
    items, first = importer.items(), importer.events()[0]
    assert {item_id: item.hidden for item_id, item in items.items()} == {str(n): n == 14 for n in range(11, 16)}
    assert (items["11"].attributes["duration"], items["15"].attributes.get("duration")) == (100, None)
    assert items["13"].attributes["attributes"] == ["3", "5", "6"]
    assert (first["item_id"], first["value"]) == ("14", 3600)
    assert first["attributes"] == '{"device_manufacturer":"11","device_type":"0","mode":"subscription"}'
    assert items["11"].attributes["released_at"] < first["timestamp"] < items["13"].attributes["released_at"]


def test_the_rekko_answer_serves_a_stranger_and_never_an_unavailable_item(importer, samples):
    importer.run("--preset", "rekko", samples / "cinema")
    importer.command("train")
    answer = importer.folder / "answer.json"
    importer.command("export", "--users", samples / "cinema" / "test_users.json", "--out", answer)
    lists = json.loads(answer.read_text())
    assert list(lists) == ["1", "2", "3", "4"]
    assert sorted(lists["4"]) == [11, 12, 13, 15]
    assert sorted(lists["1"]) == [13, 15]
    assert 12 in lists["2"]  # it was only bookmarked


def test_the_rekko_goal_joins_the_settings_that_are_there(importer, samples):
    written = importer.file("# mine\n[training]\nrepeats = true\n", "home/shortlist.toml")
    importer.run("--preset", "rekko", samples / "cinema", "--dry-run")
    assert "goal" not in written.read_text()
    assert "Kept your own repeats" in importer.run("--preset", "rekko", samples / "cinema")
    assert written.read_text().startswith("# mine\n")
    assert tomllib.loads(written.read_text()) == {"training": {"goal": ["watch"], "repeats": True}}


@pytest.mark.parametrize(
    ("split", "kinds"),
    [
        ("films", {"title": Kind.TEXT, "genres": Kind.TAGS, "year": Kind.NUMBER}),
        ("retail", {"description": Kind.TEXT, "price": Kind.NUMBER}),
        ("games", {"author": Kind.CATEGORY, "system": Kind.CATEGORY, "released_at": Kind.DATE}),
    ],
)
def test_real_catalogues_get_their_kinds(importer, test_data, split, kinds):
    assert importer.report("--items", test_data / split / "items.parquet")["items"]["kinds"].items() >= kinds.items()
