import csv

import pyarrow.parquet as pq
import pytest

from shortlist.data.records import Event, ItemChange, UserChange
from shortlist.errors import InvalidInputError
from tests.io.readers.importer import NOON, SAMPLES, Importer, at

AWKWARD = ["=1+1", "-7", "@home", "'=quoted", " padded ", "two\r\nlines", "007", "NA", r"\N", "Total"]


@pytest.fixture
def importer(tmp_path):
    importer = Importer(tmp_path)
    importer.run(SAMPLES)
    importer.run("--items", importer.file("id\n007\n7\nB-12\n"), "--snapshot", "--force")
    with importer.store() as store:
        for place, text in enumerate(AWKWARD):
            attributes = {"sku": text, "Shelf": "12", "labels": [text, "a|b"], "=sum": -1e-7, "aired": NOON}
            store.upsert_items([ItemChange(text, attributes, available_until=at("2099-01-01T00:00:00.000001"))])
            store.upsert_users([UserChange(text, {"email": text, "age": 1.125})])
            store.record_events([Event(text, text, "", at(NOON) + place, -0.1, text, attributes={"n": 1, "l": [text]})])
    return importer


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_a_dump_imports_back_to_the_same_store(importer, file_format):
    importer.command("dump", "--out", importer.folder / "dump", "--format", file_format)
    importer.other().run(importer.folder / "dump")
    assert importer.other().contents() == importer.contents()
    assert importer.other().items()["C-40"].hidden
    assert importer.report(importer.folder / "dump")["events"]["stored"] == 0


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
@pytest.mark.parametrize("sort", ["events", "items"])
def test_a_dump_with_empty_tables_imports_back(tmp_path, sort, file_format):
    importer = Importer(tmp_path)
    importer.run(f"--{sort}", SAMPLES / f"{sort}.csv")
    importer.command("dump", "--out", tmp_path / "dump", "--format", file_format)
    importer.other().run(tmp_path / "dump")
    assert importer.other().contents() == importer.contents()


def test_no_text_in_a_csv_dump_starts_a_formula(importer):
    importer.command("dump", "--out", importer.folder / "dump", "--format", "csv")
    cells = set()
    for path in (importer.folder / "dump").iterdir():
        with path.open(newline="") as file:
            cells.update(cell for row in csv.reader(file) for cell in row)
    assert {cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))} == {"-0.1", "-1e-7", "-7"}


def test_one_persons_dump_holds_them_alone_under_any_of_their_ids(importer):
    with importer.store() as store:
        store.merge_users("u-002", "u-001")
    importer.command("dump", "--out", importer.folder / "dump", "--user", "u-002")
    dumped = {path.stem: pq.read_table(path)["user_id"].to_pylist() for path in (importer.folder / "dump").iterdir()}
    assert dumped == {"events": ["u-001"] * 4, "users": ["u-001"], "impressions": []}


def test_a_stranger_is_not_given_an_empty_dump(importer):
    with pytest.raises(InvalidInputError, match="Nothing is stored about the user 'nobody'"):
        importer.command("dump", "--out", importer.folder / "dump", "--user", "nobody")


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_one_persons_dump_replaces_another_persons_but_never_a_whole_one(importer, file_format):
    folder = importer.folder / "dump"
    dump = "dump", "--out", folder, "--format", file_format
    importer.command(*dump, "--user", "u-001")
    importer.command(*dump, "--user", "u-002")
    importer.command(*dump)
    whole = {path: path.read_bytes() for path in folder.iterdir()}

    with pytest.raises(InvalidInputError, match="holds a whole dump"):
        importer.command(*dump, "--user", "u-001")

    assert {path: path.read_bytes() for path in folder.iterdir()} == whole
