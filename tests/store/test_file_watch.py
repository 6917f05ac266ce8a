"""A SQLite file that is removed or replaced while it is open."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from shortlist.backup import back_up, restore
from shortlist.data.records import Event
from shortlist.errors import UnavailableError
from shortlist.store import Store, sqlite
from shortlist.store.sqlite import FILE_NAME
from tests.store.contents import history

MISHAPS = {
    "home removed": lambda home, _: shutil.rmtree(home),
    "home replaced": lambda home, saved: (home.rename(home.with_name("old")), (saved / "backup").rename(home)),
    "file removed": lambda home, _: (home / FILE_NAME).unlink(),
    "log removed": lambda home, _: (home / f"{FILE_NAME}-wal").unlink(),
    "backup moved over": lambda home, saved: (saved / "backup" / FILE_NAME).replace(home / FILE_NAME),
    "backup copied over": lambda home, saved: shutil.copyfile(saved / "backup" / FILE_NAME, home / FILE_NAME),
    "older copy copied over": lambda home, saved: shutil.copyfile(saved / "older.db", home / FILE_NAME),
}


def record(store: Store, item: str) -> None:
    store.record_events([Event("ann", item, timestamp=1)])


@pytest.mark.parametrize("mishap", MISHAPS)
def test_no_write_is_acknowledged_and_the_head_cannot_be_read(settings, tmp_path, mishap):
    with Store.open(settings) as store:
        shutil.copyfile(settings.home / FILE_NAME, tmp_path / "older.db")
        record(store, "tea")
        store.database.after_loading()
        back_up(store, tmp_path / "backup")

        MISHAPS[mishap](settings.home, tmp_path)

        for call in store.head, store.keys.scopes, lambda: record(store, "jam"):
            with pytest.raises(UnavailableError, match="removed or replaced"):
                call()
        assert settings.home.exists() == (mishap != "home removed")


def test_a_home_that_is_moved_back_works_again(settings, tmp_path):
    with Store.open(settings) as store:
        settings.home.rename(tmp_path / "aside")
        with pytest.raises(UnavailableError):
            record(store, "tea")

        (tmp_path / "aside").rename(settings.home)
        record(store, "jam")

        assert history(store, "ann") == ["jam"]


def test_checkpoints_a_restore_and_a_touch_raise_no_alarm(settings, tmp_path):
    with Store.open(settings) as store:
        record(store, "tea")
        back_up(store, tmp_path / "backup")
        with Store.open(settings) as other:
            other.delete_user("ann")
            store.head()
            restore(other, tmp_path / "backup", force=True)
            restored = other.head()
        (settings.home / FILE_NAME).touch()

        assert store.head() == restored


def test_a_file_behind_a_symbolic_link_opens_and_is_watched(settings, tmp_path):
    Store.open(settings).close()
    link = settings.home / FILE_NAME
    link.symlink_to(link.rename(tmp_path / "elsewhere.db"))
    with Store.open(settings) as store:
        record(store, "tea")
        assert history(store, "ann") == ["tea"]

        link.unlink()

        with pytest.raises(UnavailableError, match="removed or replaced"):
            record(store, "jam")


def test_a_copy_made_by_vacuum_into_opens_in_wal_mode(settings, tmp_path):
    with Store.open(settings) as store, closing(sqlite3.connect(settings.home / FILE_NAME)) as direct:
        record(store, "tea")
        direct.execute("VACUUM INTO ?", [str(tmp_path / FILE_NAME)])

    with Store.open(settings.model_copy(update={"home": tmp_path})) as copy:
        record(copy, "jam")

        assert sorted(history(copy, "ann")) == ["jam", "tea"]
        assert (tmp_path / f"{FILE_NAME}-wal").exists()


def test_a_file_that_goes_while_it_is_opened_is_unavailable(settings, monkeypatch):
    def watch_too_late(path, connection, watch=sqlite.FileWatch):
        path.unlink()
        return watch(path, connection)

    monkeypatch.setattr(sqlite, "FileWatch", watch_too_late)
    with pytest.raises(UnavailableError, match=FILE_NAME):
        Store.open(settings)
