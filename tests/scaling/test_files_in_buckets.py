"""Commands read and write `s3://` addresses as they do paths."""

import gzip
import io
import json

import pandas as pd
import pytest

from shortlist.errors import InvalidInputError
from shortlist.store import Store
from shortlist.system.s3 import BucketError
from tests.support.commands import run
from tests.support.models import lists_for

pytestmark = pytest.mark.slow


def events(user):
    return f"user_id,item_id,timestamp\n{user},a,2024-01-02T03:04:05Z\n".encode()


def test_an_import_reads_a_file_a_folder_and_a_pattern(settings, seaweed, bucket):
    files = {
        "one.csv.gz": gzip.compress(events("ann")),
        "one.csv.gz.old": events("no one"),
        "log/event_type=view/part.csv": events("bob"),
        "log/_SUCCESS": b"",
        "days/1.csv": events("cy"),
        "days/2.csv": events("di"),
        "days/2.tsv": events("no one"),
    }
    for name, content in files.items():
        seaweed.files.pipe(f"{bucket}/{name}", content)
    sources = [f"--events={bucket}/{name}" for name in ("one.csv.gz", "log/", "days/*.csv")]
    assert f"{bucket}/days/2.csv" in run(
        "import", *sources, "--event-type", "purchase", "--json", "--home", settings.home
    )
    run("dump", "--out", settings.home / "dump", "--home", settings.home)
    stored = pd.read_parquet(settings.home / "dump" / "events.parquet").set_index("user_id")["event_type"]
    assert stored.to_dict() == {"ann": "purchase", "bob": "view", "cy": "purchase", "di": "purchase"}


def test_a_dump_and_a_backup_move_a_store_by_way_of_a_bucket(planted, bucket, tmp_path):
    dumped = json.loads(run("dump", "--out", f"{bucket}/dump", "--json", "--home", planted.home))
    report = json.loads(run("import", f"{bucket}/dump", "--json", "--home", tmp_path / "second"))
    assert dumped["events"] == {"file": f"{bucket}/dump/events.parquet", "rows": report["events"]["stored"]}

    run("backup", "--out", f"{bucket}/monday", "--home", planted.home)
    with pytest.raises(InvalidInputError, match="already exists"):
        run("backup", "--out", f"{bucket}/monday", "--home", planted.home)
    assert "Users: 400. Active model version: 1" in run("restore", f"{bucket}/monday", "--home", tmp_path / "third")


def test_an_export_reads_and_writes_a_bucket_and_a_failed_one_leaves_the_old_file(planted, seaweed, bucket):
    seaweed.files.pipe(f"{bucket}/users.csv", b"user_id\nuser-1-1\n")
    options = "-k", 2, "--users", f"{bucket}/users.csv", "--home", planted.home
    run("export", "--out", f"{bucket}/first.csv", *options)
    run("export", "--out", f"{bucket}/next.parquet", "--exclude", f"{bucket}/first.csv", *options)
    with pytest.raises(InvalidInputError, match=f"no file {bucket}/absent.csv"):
        run("export", "--out", f"{bucket}/next.parquet", "--exclude", f"{bucket}/absent.csv", *options)
    second = pd.read_parquet(io.BytesIO(seaweed.files.cat(f"{bucket}/next.parquet")))
    assert second["item_id"].tolist() == lists_for(planted, ["user-1-1"], 4)[0][2:]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["export", "--out", "s3://no-such-bucket/lists.csv"], "There is no bucket"),
        (["evaluate", "--report", "s3://no-such-bucket/report.html"], "There is no bucket"),
        (["import", "--events", "s3://no-such-bucket/log.csv"], "There is no bucket"),
        (["import", "--events", "s3://key:hush@shop/log.csv"], "keys go in the"),
        (["dump", "--out", "gs://key:hush@shop/dump"], "only s3://"),
        (["restore", "s3://shop/nothing"], "There is no folder"),
    ],
)
@pytest.mark.usefixtures("bucket")
def test_a_wrong_address_is_one_sentence(planted, arguments, cause):
    with pytest.raises((InvalidInputError, BucketError), match=cause) as raised:
        run(*arguments, "--home", planted.home)
    assert "hush" not in str(raised.value)


def test_an_empty_dump_replaces_no_file_in_a_bucket(settings, seaweed, bucket):
    Store.open(settings).close()
    seaweed.files.pipe(f"{bucket}/earlier/events.csv", events("ann"))
    run("dump", "--out", f"{bucket}/new", "--format", "csv", "--home", settings.home)

    with pytest.raises(InvalidInputError, match="would replace"):
        run("dump", "--out", f"{bucket}/earlier", "--format", "csv", "--home", settings.home)

    assert seaweed.files.cat(f"{bucket}/earlier/events.csv") == events("ann")
