"""A SQLite file that is removed or replaced while it is open."""

import shutil

import pytest

from shortlist.errors import UnavailableError
from shortlist.records import Event
from shortlist.store import Store
from shortlist.store.backup import back_up, restore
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
