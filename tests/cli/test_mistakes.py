"""A mistyped home, an empty result, and a command that is stopped."""

import os
import signal
import subprocess
import sys
import tempfile

import pytest
from typer.testing import CliRunner

from shortlist.data.catalogue.columns import Column
from shortlist.data.queries import Filter
from shortlist.data.records import Kind
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist.system.scratch import scratch_folder
from shortlist_cli.main import app
from shortlist_services.health.checks import check_store
from tests.io.readers.importer import SAMPLES
from tests.support.commands import run
from tests.support.servers import run_command

NEED_PER_STORE = ["dump --out out", "import --undo", "models list", "models unpin", "models rollback", "keys revoke 1"]
NEED_PER_STORE += ["train"]
MAY_START_ONE = ["keys create --scope read", "keys list"]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.chdir(tmp_path)


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("command", ["serve --port 0", "train --every 1h"])
def test_a_service_does_not_start_in_a_mistyped_home(settings, command):
    result = run_command(settings, *command.split())

    assert (result.returncode, "create that folder" in result.stderr, settings.home.exists()) == (1, True, False)


def test_status_makes_no_store(settings):
    settings.home.mkdir()

    (check,) = check_store(settings)

    assert (check.ok, list(settings.home.iterdir())) == (False, [])


def test_a_range_filter_on_a_category_names_the_cure():
    with pytest.raises(InvalidInputError, match=r"import --items.*price:number"):
        Column("price", Kind.CATEGORY).check(Filter("price", max=20), "filters[0]")


def test_a_mistyped_home_gets_no_store(tmp_path):
    (tmp_path / "another folder").mkdir()
    before = files_in(tmp_path)

    for home, commands in ("typo", NEED_PER_STORE + MAY_START_ONE), ("another folder", NEED_PER_STORE):
        for command in commands:
            with pytest.raises(NotReadyError, match=r"no store in.*--home"):
                run(*command.split(), "--home", home)
        run("import", SAMPLES, "--dry-run", "--home", home)

    assert files_in(tmp_path) == before
    assert run("keys", "create", "--scope", "read", "--home", "another folder").startswith("slk_")


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_an_empty_table_replaces_only_an_empty_one_in_a_dump(tmp_path, file_format):
    dump = "dump", "--out", "out", "--format", file_format
    run("import", "--events", SAMPLES / "events.csv", "--home", "no items")
    run("import", SAMPLES, "--home", "whole")
    for home in "no items", "no items", "whole":
        run(*dump, "--home", home)
    before = files_in(tmp_path / "out")

    with pytest.raises(InvalidInputError, match=f"no items, and an empty file would replace out/items.{file_format}"):
        run(*dump, "--home", "no items")

    assert files_in(tmp_path / "out") == before


@pytest.mark.parametrize("name", ["lists.csv", "lists.json"])
def test_an_export_of_no_lists_leaves_the_earlier_file(planted, tmp_path, name):
    (tmp_path / "nobody.csv").write_text("user_id\n")
    export = "export", "--out", name, "--users", "nobody.csv", "--home", planted.home
    run(*export)
    run(*export)
    (tmp_path / name).write_text(earlier := '{\n"ann": [1]\n}\n')

    with pytest.raises(InvalidInputError, match=f"would replace {name}"):
        run(*export)

    assert (tmp_path / name).read_text() == earlier


@pytest.mark.parametrize(
    ("command", "step"),
    [
        ("restore saved --force", "shortlist.backup.restoring.keep_deletions"),
        ("backup --out out/backup", "shortlist.backup.saving.write_checksums"),
        ("import --events bad.jsonl --skip-bad-rows", "shortlist.store.bulk.merging._merge"),
        ("dump --out out", "shortlist.io.dump.islice"),
        ("export --out out/lists.csv", "shortlist.io.export.table.ListTable.rows"),
    ],
)
def test_sigterm_leaves_no_copy_of_any_data(planted, tmp_path, monkeypatch, command, step):
    def terminate(*_):
        assert signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL
        assert any(path.is_file() for path in tmp_path.rglob(".shortlist-scratch-*/files/**/*"))
        signal.raise_signal(signal.SIGTERM)

    rows = [f'{{"user_id": "ann", "item_id": "a", "timestamp": "{time}"}}\n' for time in [*["2026-03-01"] * 20, "?"]]
    (tmp_path / "bad.jsonl").write_text("".join(rows))
    (tmp_path / "out").mkdir()
    run("backup", "--out", "saved", "--home", planted.home)
    before = set(tmp_path.rglob("*"))
    monkeypatch.setattr(step, terminate)

    result = CliRunner().invoke(app, [*command.split(), "--home", str(planted.home)], catch_exceptions=False)

    assert (result.exit_code, signal.getsignal(signal.SIGTERM)) == (128 + signal.SIGTERM, signal.SIG_DFL)
    # A copy of a model's file holds nothing of any user.
    assert not [path for path in set(tmp_path.rglob("*")) - before if "shortlist-model-" not in str(path)]


def test_what_a_killed_command_left_is_removed_but_not_what_a_running_one_holds(tmp_path):
    script = """
import os, pathlib, signal
from shortlist.system.scratch import scratch_folder
with scratch_folder() as a, scratch_folder(pathlib.Path("home")) as b, scratch_folder(pathlib.Path("out")) as c:
    for folder in a, b, c:
        (folder / "copy").touch()
    os.kill(os.getpid(), signal.SIGKILL)
"""
    (tmp_path / "out").mkdir()
    with Store.open(load_settings(tmp_path / "home")) as store, scratch_folder() as running:
        (running / "copy").touch()
        subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path / "tmp")})
        assert len(list(tmp_path.rglob("copy"))) == 4

        store.delete_user("ann")
        run("backup", "--out", "out/backup", "--home", "home")

        assert list(tmp_path.rglob("copy")) == [running / "copy"]
