"""Which columns an import takes, and its account of every row."""

import csv
import json

import pytest

from shortlist.data.records import Event
from shortlist.data.times import MINUTE
from tests.io.readers.importer import HEADER, NOON, SAMPLES, Importer, at


@pytest.fixture
def importer(tmp_path):
    return Importer(tmp_path)


@pytest.mark.parametrize(
    "header",
    [
        "userId,movieId,timestamp,event,rating",
        "USER_ID,ITEM_ID,TIMESTAMP,EVENT_TYPE,EVENT_VALUE",
        "visitorid,sku,created_at,Event Name,Quantity",
        "user_id:token,item_id:token,timestamp:float,type:token,rating:float",
    ],
)
def test_the_usual_names_are_found(importer, header):
    importer.run("--events", importer.file(f"{header}\nu,a,{NOON},Add To Cart,4\n"))
    assert list(importer.events()[0].values()) == ["u", "a", "add_to_cart", at(NOON), 4, None, None]


def test_two_columns_that_could_be_meant_are_asked_about(importer):
    log = importer.file(f"visitorId,CustomerID,sku,ts\nv,c,a,{NOON}\n")
    assert "'visitorId' and 'CustomerID', and either could be user_id: choose with --map user_id=" in importer.refusal(
        "--events", log
    )
    importer.run("--events", log, "--map", "user_id=customerid")
    assert importer.column("user_id") == ["c"]


def test_positions_work_below_a_header_of_unknown_names(importer):
    maps = ["--map=user_id=2", "--map=item_id=1", "--map=timestamp=3"]
    importer.run("--events", importer.file(f"was,wer,wann\na,u,{NOON}\n"), *maps)
    assert importer.column("user_id") == ["u"]


def test_a_day_and_a_time_of_day_are_joined(importer):
    importer.run("--events", importer.file("user,item,Time,Date\nu,a,9:15 PM,14.03.2026\n"))
    assert importer.column("timestamp") == [at("2026-03-14T21:15")]


def test_a_log_without_times_needs_leave_to_take_the_order_of_its_rows(importer):
    log = importer.file("user_id,item_id\nu,b\nu,a\nu,b\n")
    assert "--row-order" in importer.refusal("--events", log)
    importer.run("--events", log, "--row-order")
    importer.run("--events", log, "--row-order")
    assert importer.column("item_id") == ["b", "a", "b"]


def test_categories_are_kept_and_other_columns_only_on_request(importer):
    rows = "".join(f"u{n},a,{NOON},north,ann@example.org,192.0.2.1,{n}.5,s{n}\n" for n in range(4))
    log = importer.file(f"{HEADER},Branch,contact,origin,price,session\n{rows}")
    summary = importer.run("--events", log)
    assert "contact (personal), origin (personal), price (not a category), session (not a category)" in summary
    assert importer.column("attributes") == ['{"branch":"north"}'] * 4
    importer.other().run("--events", log, "--keep", "Session")
    assert importer.other().column("attributes")[0] == '{"branch":"north","session":"s0"}'


def test_the_summary_accounts_for_every_row(importer):
    rows = [f"u,007,{NOON},view"] * 2 + [f",7,{NOON},", rf"\N,7,{NOON},", f"u,,{NOON},", "u,7,2999-01-01,view"]
    log = importer.file("\n".join([f"{HEADER},event", *rows, "u,gone,2026-04-01,refund"]))
    summary = importer.run("--events", log, "--items", SAMPLES / "items.csv", "--force")
    assert "7 rows read, 2 stored, 1 duplicate, 4 left out (2 with no user, 1 with no item, 1 dated over" in summary
    assert "From 2026-03-14 12:00 to 2026-04-01 00:00 UTC" in summary
    assert "not in the catalogue, and so is not recommended: 1." in summary
    assert "[signals.types.refund]" in summary


def test_a_dry_run_gives_the_same_account_and_stores_nothing(importer):
    dry = importer.report(SAMPLES, "--dry-run")
    assert importer.contents() == importer.other().contents()
    real = importer.report(SAMPLES)
    assert (dry["events"], dry["items"]) == (real["events"], real["items"])
    assert real["events"]["stored"] == 7


def test_a_bad_row_is_named_and_fails_the_whole_import(importer):
    log = importer.file(f'Report\n\n{HEADER},value,note\nu,a,{NOON},1,"two\nlines"\n\n  \nu,b,{NOON},lots,\n')
    message = importer.refusal("--events", log, "--items", SAMPLES / "items.csv")
    assert message.startswith(f"{log}, row 7, column 'value': 'lots' is not a number")
    assert "--skip-bad-rows" in message


def test_skipped_bad_rows_are_written_out_with_their_numbers_across_blocks(importer):
    rows = [f"u,{n},{NOON},{'x' * 2000}" for n in range(5000)]
    rows[10], rows[2500], rows[4000], rows[4999] = "u,short", "u,a,=now(),x", f"u,a,{NOON},x,y", "u,a,"
    report = importer.report("--events", importer.file("\n".join([f"{HEADER},note", *rows])), "--skip-bad-rows")
    assert (report["events"]["stored"], report["events"]["left_out"]) == (4996, {"bad": 4})
    with (importer.home / "bad-rows.csv").open() as file:
        bad = list(csv.DictReader(file))
    assert [int(row["row"]) for row in bad] == [12, 2502, 4002, 5001]
    assert (bad[1]["cell"], json.loads(bad[1]["content"])["item_id"]) == ("'=now()", "a")


def test_a_broken_line_of_json_is_one_bad_row(importer):
    good = json.dumps({"user_id": "u", "item_id": "a", "ts": NOON})
    log = importer.file(f'{good}\n{{"user_id": "u", "item\n{good.replace("a", "b")}\n', "log.jsonl")
    assert ", row 2: " in importer.refusal("--events", log)
    assert importer.report("--events", log, "--skip-bad-rows")["events"]["stored"] == 2


def test_a_file_that_repeats_live_events_is_refused_until_it_is_cut_or_forced(importer):
    with importer.store() as store:
        store.record_events([Event("u", "a", "", at(NOON) + MINUTE // 60)])
    log = importer.file(f"{HEADER}\nu,old,2026-01-01\nu,b,2026-03-01\nu,a,{NOON}\n")
    assert "--since or --until" in importer.refusal("--events", log)
    importer.run("--events", log, "--since", "2026-03-01", "--until", NOON)
    assert importer.column("item_id") == ["b", "a"]
    assert importer.report("--events", log, "--force")["events"]["stored"] == 2


def test_the_training_after_an_undo_replaces_the_model_that_learned_from_the_import(importer):
    importer.run("--events", SAMPLES / "events.csv")
    importer.run("--events", importer.file(HEADER + "".join(f"\nw{n},wrong,2026-07-01" for n in range(20))))
    importer.command("train", "--goal", "all")
    assert "wrong" in importer.command("recommend", "stranger")
    importer.run("--undo")
    importer.command("train", "--goal", "all")
    with importer.store() as store:
        registry = store.models.registry()
    assert registry.active == registry.models[-1].version > 1
    assert "wrong" not in importer.command("recommend", "stranger")


def test_undo_takes_back_the_latest_import_only(importer):
    importer.run("--events", SAMPLES / "events.csv")
    before = importer.events()
    importer.run("--events", importer.file(f"{HEADER}\nwrong,a,{NOON}\n"))
    assert "no other option" in importer.refusal("--undo", "--dry-run")
    assert "Took back 1 event" in importer.run("--undo")
    assert importer.events() == before
