"""Input that cannot be read gets a sentence with the cure, and leaves the store as it was."""

import gzip
import io
import os
import resource
import signal
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.io.readers.importer import HEADER, NOON, SAMPLES, Importer

ROW = f"u,a,{NOON}"
MEMORY_CAP = 2**30
DIES_WHILE_STORING = """
import pathlib, signal, sys
from shortlist.settings import load_settings
from shortlist.io.importer.job import ImportRequest, run_import
home, events, items = map(pathlib.Path, sys.argv[1:])
request = ImportRequest([events], [items], force=True)
run_import(load_settings(home), request, lambda what, _: what == "Storing" and signal.raise_signal(signal.SIGKILL))
"""


@pytest.fixture
def importer(tmp_path):
    return Importer(tmp_path)


def zipped(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


UNREADABLE = {
    "empty.csv": ("", "is empty"),
    "empty.json": ("[]", "is empty"),
    "header.csv": (HEADER, "empty below its header"),
    "no-item.csv": (
        f"user_id,thing,ts\n{ROW}",
        "no column for item_id (it has user_id, thing, ts): name it with --map",
    ),
    "no-header.csv": (ROW, "no header, so they go by position"),
    "no-users.csv": (f"{HEADER}\n,a,{NOON}", "no row that can be stored (1 with no user)"),
    "no-time.csv": (f"{HEADER}\n{ROW}\nu,a,", "row 3, column 'timestamp': the cell holds no time"),
    "bad-time.csv": (f"{HEADER}\n{ROW}\nu,a,soon", "row 3, column 'timestamp': 'soon' is not a time"),
    "cut.csv": (f"{HEADER}\n{ROW}\nu,a", "row 3: 'u,a' has 2 cells where the table has 3"),
    "long.csv": (f"{HEADER}\n{ROW}\n{ROW},1", "has 4 cells where the table has 3"),
    "open-quote.csv": (f'{HEADER},note\n{ROW},"big\n{ROW},small\n', "line 2, opens a quote"),
    "stray-quote.csv": (f'{HEADER},note\n{ROW},"big\n{ROW},5" nail\n{ROW},x', "line 2, opens a quote"),
    "long-id.csv": (f"{HEADER}\n{'u' * 257},a,{NOON}", "256 bytes"),
    "long-cell.csv": (f"{HEADER},device\n{ROW},{'x' * 70_000}", "65,536 bytes"),
    "wide.csv": (HEADER + ",x" * 2000, "2,000 columns"),
    "cut.json": ('[{"user_id": "u", "item_id": "a", "ts": 1773522900},', "ends before its JSON array"),
    "deep.json": ('{"a":' * 100_000, "not valid JSON"),
    "half-a-letter.json": (r'{"user_id": "\ud800"}', "half of a Unicode character"),
    "cut.csv.gz": (gzip.compress(f"{HEADER}\n{ROW}".encode())[:-12], "cannot be unpacked"),
    "cut.zip": (zipped("log.csv", HEADER)[:-9], "cannot be unpacked"),
    "nested.zip": (zipped("inner.zip", zipped("log.csv", HEADER)), "inside an archive"),
    "photos.zip": (zipped("cat.jpg", "..."), "holds no CSV"),
    "cut.parquet": (b"PAR1\0\0", "cannot be read as Parquet"),
    "hollow.xlsx": (zipped("xl/workbook.xml", "<"), "not a whole Excel workbook"),
    "old.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1", "save it as .xlsx"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_is_named_with_the_cause(importer, name):
    content, cause = UNREADABLE[name]
    message = importer.refusal("--events", importer.file(content, name))
    assert name in message
    assert cause in message


@pytest.mark.parametrize(
    ("option", "cure"),
    [
        ("--events=absent.csv", "There is no file absent.csv"),
        ("--events=sqlite:///absent.db#orders", "no SQLite file"),
        ("--events=sqlite:///absent.db", "add #TABLE"),
        ("--map=customer=1", "one of user_id, item_id"),
        ("--map=value=9", "no column '9'"),
        ("--timezone=Mars", "Europe/Berlin"),
        ("--encoding=rot13", "not an encoding"),
        ("--date-order=dmy", "day-first"),
        ("--since=Tuesday", "2026-03-31"),
        ("--snapshot", "--items"),
    ],
)
def test_a_wrong_option_is_answered_with_a_right_one(importer, option, cure):
    assert cure in importer.refusal("--events", SAMPLES / "events.csv", option)


def test_bytes_that_are_not_text_in_the_encoding_are_never_replaced(importer):
    log = importer.file((f"{HEADER}\n" + f"{ROW}\n" * 5000 + f"ü,a,{NOON}").encode("cp1252"))
    assert "--encoding cp1252" in importer.refusal("--events", log, "--encoding", "utf-8")


def test_a_killed_import_leaves_the_store_as_it_was(importer):
    importer.run("--events", SAMPLES / "events.csv")
    before = importer.contents()
    log = importer.file(f"{HEADER}\n{ROW}\n")
    result = subprocess.run([sys.executable, "-c", DIES_WHILE_STORING, importer.home, log, SAMPLES / "items.csv"])
    assert result.returncode == -signal.SIGKILL
    assert importer.contents() == before


def test_an_item_past_the_size_limit_is_named_with_its_longest_cell(importer):
    table = importer.file(f"id,title,description\na,ok,{'x' * 60_000}\nb,ok,{'x' * 70_000}\n")
    assert "row 3, column 'description'" in importer.refusal("--items", table)


def endless_row(path):
    path.write_text('{"user_id": "' if path.suffix == ".json" else f"{HEADER}\n" + f"{ROW}\n" * 2000)
    os.truncate(path, 4 * MEMORY_CAP)


def gzip_bomb(path):
    path.write_bytes(gzip.compress(b"0" * 2**24) * 256)


def parquet_bomb(path):
    users = pa.DictionaryArray.from_arrays(pa.array([0] * 1000), ["u" * 2**23])
    pq.write_table(pa.table({"user_id": users, "item_id": [1] * 1000, "ts": [NOON] * 1000}), path, store_schema=False)


@pytest.mark.parametrize(
    ("name", "write"),
    [("log.csv", endless_row), ("log.json", endless_row), ("log.gz", gzip_bomb), ("log.parquet", parquet_bomb)],
)
def test_gigabytes_in_one_row_or_one_archive_are_refused_under_a_memory_cap(importer, name, write):
    write(importer.folder / name)
    result = subprocess.run(
        [sys.executable, "-m", "shortlist_cli", "import", "--events", name, "--home", "home"],
        cwd=importer.folder,
        env=os.environ | {"OMP_NUM_THREADS": "2", "ARROW_DEFAULT_MEMORY_POOL": "system"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert result.stderr.startswith(f"Error: {name}")
    assert "the limit" in result.stderr


@pytest.mark.parametrize("member", ["log.csv", "xl/workbook.xml"])
def test_a_zip_or_a_workbook_that_expands_absurdly_is_refused(importer, member):
    assert "200 times its size" in importer.refusal("--events", importer.file(zipped(member, b"0" * 2**25 + b"0")))


@pytest.mark.parametrize("separator", [",", "::"])
def test_utf8_with_a_stray_byte_is_refused_and_not_garbled(importer, separator):
    text = f"{HEADER}\njosé,café,{NOON}\nu?,a,{NOON}\n".replace(",", separator)
    refusal = importer.refusal("--events", importer.file(text.encode().replace(b"?", b"\xff")))
    assert "not text in UTF-8 throughout" in refusal
    assert "--encoding" in refusal
