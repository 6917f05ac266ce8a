"""One table gives one store, however it was saved."""

import csv
import gzip
import io
import json
import random
import sqlite3
import unicodedata
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

from shortlist.data.times import from_datetime
from tests.io.readers.importer import HEADER, NOON, SAMPLES, Importer, at

IDS = ["007", "7", "NA", "null", "9007199254740993", "Größe-M", "a,b", "c;d", 'say "hi"', "x|y", "1e5", "l'été"]
WORDS = ["tea", "café", "boats,", '"quoted"', "two\nlines", "semi;colon", "50%", "œuvre"]


@pytest.fixture
def importer(tmp_path):
    return Importer(tmp_path)


def random_tables(seed):
    draw = random.Random(seed)
    start = datetime(2025, 1, 13, tzinfo=UTC)
    events = [
        {
            "user_id": draw.choice(IDS),
            "item_id": draw.choice(IDS),
            "timestamp": start + timedelta(days=3 * day, seconds=draw.randrange(80_000)),
            "event_type": draw.choice(["view", "purchase"]),
            "value": draw.choice([None, 2.0, -0.5, draw.randrange(10**6) / 100]),
            "device": draw.choice(["ios", "web", None]),
        }
        for day in range(draw.randrange(10, 40))
    ]
    items = [
        {
            "item_id": item_id,
            "title": " ".join(draw.choices(WORDS, k=4)),
            "genres": draw.sample(["Drama", "Sci Fi", "Café"], draw.randint(1, 3)),
            "price": draw.randrange(10**6) / 100,
            "released_at": start - timedelta(days=31 * month),
        }
        for month, item_id in enumerate(IDS)
    ]
    return events, items


def spelled(rows, time=datetime.isoformat, number=str, tags="|".join):
    forms = {datetime: time, float: number, list: tags}
    return [{name: forms.get(type(cell), lambda same: same)(cell) for name, cell in row.items()} for row in rows]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def german(rows):
    swap = str.maketrans(",.", ".,")
    rows = spelled(rows, lambda moment: f"{moment:%d.%m.%Y %H:%M:%S}", lambda number: f"{number:,.2f}".translate(swap))
    return ("Bestellungen März;;\r\n\r\n" + delimited(rows, delimiter=";") + ";;;\r\n").encode("cp1252")


def american(rows):
    rows = spelled(rows, lambda moment: f"{moment:%m/%d/%Y %I:%M:%S %p}", "${:,.2f}".format, repr)
    return delimited(rows, quoting=csv.QUOTE_ALL).encode("utf-8-sig")


def padded(rows):
    rows = [list(rows[0]), *(row.values() for row in spelled(rows))]
    quoted = ([f""" "{str(cell or "").replace('"', '""')}" """ for cell in row] for row in rows)
    return "\n".join(",".join(cell.rstrip() for cell in row) for row in quoted).encode()


def parquet(rows):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), file, row_group_size=7)
    return file.getvalue()


def workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes come first"])
    sheet = book.create_sheet("Data")
    for row in [["Export"], [], list(rows[0])]:
        sheet.append(row)
    for row in spelled(rows, lambda moment: moment.replace(tzinfo=None), float):
        sheet.append(list(row.values()))
    book.save(file)
    return file.getvalue()


def zipped(rows):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/first.csv", delimited(spelled(rows[:5])))
        archive.writestr("export/rest.parquet", parquet(rows[5:]))
        archive.writestr("__MACOSX/export/._first.csv", b"\0\5\26\7")
    return file.getvalue()


def in_milliseconds(rows):
    return spelled(rows, lambda moment: from_datetime(moment) // 1000, float, list)


def in_india(moment):
    return moment.astimezone(timezone(timedelta(hours=5.5))).isoformat()


SAVERS = {
    "plain.csv": lambda rows: delimited(spelled(rows)),
    "german.csv": german,
    "american.csv": american,
    "padded.csv": padded,
    "unicode.txt": lambda rows: delimited(spelled(rows, in_india), delimiter="\t").encode("utf-16"),
    "bars.csv": lambda rows: delimited(spelled(rows, tags=json.dumps), delimiter="|", lineterminator="\r\n"),
    "packed.csv.gz": lambda rows: gzip.compress(german(rows)),
    "lines.jsonl": lambda rows: "\n".join(map(json.dumps, in_milliseconds(rows))),
    "array.json": lambda rows: json.dumps(in_milliseconds(rows), indent=2, ensure_ascii=False),
    "wrapped.json.gz": lambda rows: gzip.compress(json.dumps({"page": 1, "rows": in_milliseconds(rows)}).encode()),
    "typed.parquet": parquet,
    "book.xlsx": workbook,
    "several.zip": zipped,
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", SAVERS)
def test_a_random_table_is_stored_as_it_was_in_every_format(importer, name, seed):
    events, items = random_tables(f"{name}{seed}")
    files = [importer.file(SAVERS[name](rows), f"{sort}-{name}") for sort, rows in (("e", events), ("i", items))]
    importer.run("--events", files[0], "--items", files[1])
    for event in (expected := spelled(events, from_datetime, float)):
        device = event.pop("device")
        event |= {"event_id": None, "attributes": device and f'{{"device":"{device}"}}'}
    assert importer.events() == expected
    stored = [{"item_id": item_id, **item.attributes} for item_id, item in importer.items().items()]
    assert stored == spelled(items, from_datetime, float, list)


EDITS = {
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "a sep= line": lambda text: f"sep=,\n{text}",
    "details above": lambda text: f"# Exported: 2026-07-02\nItem,all\n\n{text}",
    "a code fence": lambda text: f"```csv\n{text}```\n",
    "blank lines": lambda text: text.replace("\n", "\n  \n\n", 3),
    "a separator ending each row": lambda text: text.replace("\n", ",\n"),
    "a separator ending each row but the header": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "names in capitals": lambda text: text.partition("\n")[0].upper().replace("_", " ") + text[text.index("\n") :],
    "accents apart": lambda text: unicodedata.normalize("NFD", text),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "a row of totals": lambda text: text + "Total,,,,1254" + "," * (text.partition("\n")[0].count(",") - 4),
}


@pytest.mark.parametrize("edit", EDITS)
def test_what_people_do_to_a_file_does_not_change_the_store(importer, edit):
    clean = importer.other()
    clean.run(SAMPLES)
    for name in ("events.csv", "items.csv"):
        importer.file(EDITS[edit]((SAMPLES / name).read_text(encoding="utf-8")), f"edited/{name}")
    importer.run(importer.folder / "edited")
    assert importer.contents() == clean.contents()


def test_a_folder_a_pattern_and_a_list_read_the_same_files(importer):
    files = [importer.file(f"{HEADER}\nu,{item},{NOON}\n", f"logs [1]/{item}.csv") for item in "ab"]
    importer.file("", "logs [1]/_SUCCESS")
    assert importer.report("--events", files[0].parent)["events"]["stored"] == 2
    assert importer.report("--events", importer.folder / "logs*/*.csv")["events"]["duplicate"] == 2
    assert importer.report("--events", files[0], "--events", files[1])["events"]["duplicate"] == 2


def test_a_column_that_spark_moved_into_folder_names_is_read(importer):
    importer.file(f"{HEADER}\nu,a,{NOON}\n", "log/event_type=view/part-0.csv")
    importer.run("--events", importer.folder / "log")
    assert importer.column("event_type") == ["view"]


def test_nested_json_and_keys_that_come_late_are_read(importer):
    first = {"user": {"id": 7}, "properties": {"sku": "a"}, "ts": 1773522900}
    lines = "\n".join(map(json.dumps, [first, first | {"ts": 1773522901, "rating": 4}]))
    importer.run("--events", importer.file(lines, "log.jsonl"))
    assert [(event["user_id"], event["item_id"], event["value"]) for event in importer.events()] == [
        ("7", "a", None),
        ("7", "a", 4),
    ]


def test_another_code_page_is_read_when_it_is_named(importer):
    importer.run("--events", importer.file(f"{HEADER}\nu,Щи,{NOON}\n".encode("cp1251")), "--encoding", "cp1251")
    assert importer.column("item_id") == ["Щи"]


def test_a_workbook_gives_ids_as_it_shows_them_and_asks_which_sheet(importer):
    book = openpyxl.Workbook()
    for sheet, item in ((book.active, 7), (book.create_sheet("Long"), 1234567890123456)):
        sheet.append(HEADER.split(","))
        sheet.append([17850.0, item, datetime(2026, 3, 14)])
        sheet["B2"].number_format = "000"
    book.save(path := importer.folder / "log.xlsx")
    assert "('Sheet', 'Long'): name one with --sheet" in importer.refusal("--events", path)
    assert "lost digits" in importer.refusal("--events", path, "--sheet", "Long")
    importer.run("--events", path, "--sheet", "Sheet")
    assert (importer.column("user_id"), importer.column("item_id")) == (["17850"], ["007"])


def test_a_formula_with_no_saved_result_is_refused_and_a_styled_blank_is_not(importer):
    book = openpyxl.Workbook()
    for row in [*HEADER.split(","), "value"], ["u", "a", NOON], ["u", "b", NOON, 2]:
        book.active.append(row)
    book.active["D2"].number_format = "0.00"
    book.save(path := importer.folder / "log.xlsx")
    assert importer.run("--events", path).startswith("Events: 2 rows read, 2 stored")
    book.active["D3"] = "=1+1"
    book.save(path)
    assert "cell D3, holds a formula with no saved result" in importer.refusal("--events", path)


def test_a_table_or_a_query_is_read_from_sqlite_which_is_never_changed(importer):
    path = importer.folder / "shop.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "CREATE TABLE orders (customer_id, sku, created_at);"
            "INSERT INTO orders VALUES (9007199254740993, '007', '2026-03-14 12:00'), (2, 'b', '2026-03-15 12:00');"
        )
    emptying = "WITH none AS (SELECT 1) DELETE FROM orders RETURNING *"
    assert "readonly" in importer.refusal("--events", f"sqlite:///{path}#{emptying}")
    assert "no such table" in importer.refusal("--events", f"sqlite:///{path}#sales")
    importer.run("--events", f"sqlite:///{path}#SELECT * FROM orders WHERE created_at LIKE '%14 12:00'")
    assert importer.column("user_id") == ["9007199254740993"]
    assert importer.report("--events", f"sqlite:///{path}#orders")["events"]["stored"] == 1


def test_postgres_types_are_read_and_its_password_is_not_shown(importer, postgres_url):
    url = sa.make_url(postgres_url)
    with sa.create_engine(url.set(drivername="postgresql+psycopg"), poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(
            "CREATE TABLE stock AS SELECT '007'::char(8) AS sku, 12.50::numeric AS price, ARRAY['a', 'b'] AS mood, "
            "'2026-03-14 13:00+01'::timestamptz AS released_at, true AS hidden"
        )
    url = url.set(password=url.password or "sesame")
    summary = importer.run("--items", f"{url.render_as_string(hide_password=False)}#public.stock")
    assert url.password not in summary
    item = importer.items()["007"]
    assert (item.hidden, item.attributes) == (True, {"price": 12.5, "mood": ["a", "b"], "released_at": at(NOON)})
