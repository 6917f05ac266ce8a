import gzip
import socket
import sqlite3
import subprocess
import sys
import traceback
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import SecretStr
from sqlalchemy import inspect, text

from shortlist import experiments
from shortlist.data.experiments import Arm, unpack_items
from shortlist.data.profile import NEWEST_EVENTS
from shortlist.data.records import Event, Kind
from shortlist.errors import InvalidInputError, NotReadyError, ShortlistError, UnavailableError
from shortlist.settings import Settings
from shortlist.store import Store, tables
from shortlist.store.migrations import FORMAT, FORMAT_TABLE
from shortlist.store.sqlite import FILE_NAME
from tests.store.contents import assert_profiles_match_the_events, history, profile
from tests.support.postgres import PostgresCluster

OPEN = "from shortlist.settings import load_settings; from shortlist.store import Store; Store.open(load_settings())"


def on_url(settings: Settings, url: str) -> Settings:
    return settings.model_copy(update={"database_url": SecretStr(url)})


def test_the_migrations_build_the_schema(store):
    with store.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": FORMAT_TABLE})

        assert context.get_current_revision() == FORMAT
        assert compare_metadata(context, tables.metadata) == []
        for table in tables.metadata.sorted_tables:
            stored = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert stored == table.primary_key.columns.keys()


def test_five_processes_may_create_a_store_at_once(any_settings, monkeypatch):
    monkeypatch.setenv("SHORTLIST_HOME", str(any_settings.home))
    if any_settings.database_url:
        monkeypatch.setenv("SHORTLIST_DATABASE_URL", any_settings.database_url.get_secret_value())
    script = f"import shortlist.store; input('ready\\n'); {OPEN}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(5)]
    for process in processes:
        process.stdout.readline()

    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()

    assert [(process.communicate()[1], process.returncode) for process in processes] == [(b"", 0)] * 5


def test_opening_a_current_store_imports_nothing_heavy(settings, monkeypatch):
    Store.open(settings).close()
    monkeypatch.setenv("SHORTLIST_HOME", str(settings.home))

    modules = subprocess.check_output([sys.executable, "-c", f"{OPEN}; import sys; print(*sys.modules)"], text=True)

    assert {"alembic", "pandas", "pyarrow", "psycopg", "sqlalchemy"} & set(modules.split()) == {"sqlalchemy"}


def unpack_format(settings: Settings, number: str) -> None:
    settings.make_home()
    fixture = Path(__file__).with_name("formats") / f"{number}.db.gz"
    (settings.home / FILE_NAME).write_bytes(gzip.decompress(fixture.read_bytes()))


@pytest.mark.parametrize("number", [f"{number:04}" for number in range(1, int(FORMAT) + 1)])
def test_a_stored_database_of_each_format_opens_and_knows_its_events(settings, number):
    unpack_format(settings, number)
    old = [
        Event("ann", "tea", "view", 10),
        Event("ann", "jam", "purchase", 20, 2, "order-1"),
        Event("gone", "tea", "", 5),
    ]

    with Store.open(settings) as store:
        retry = store.record_events(old)

        assert (retry.recorded, retry.duplicates) == (0, 2)
        assert history(store, "cookie") == ["tea", "jam"]
        assert profile(store, "ann").contexts == ["", '{"device":"tv"}']
        assert store.schema().item_kinds == {"price": Kind.NUMBER}
        np.testing.assert_array_equal(store.models.statistics(1), [[1, 2], [3, 4]])
        assert store.models.registry().experiment is None
        assert_profiles_match_the_events(store)


def test_a_stored_database_knows_its_experiments_and_impressions(settings):
    unpack_format(settings, "0002")

    with Store.open(settings) as store:
        archived, kept = experiments.report(store, "archived"), experiments.report(store, "kept")

        assert [(one.arm.name, one.users) for one in archived.arms] == [("1", 2), ("trending", 2)]
        assert archived.arms[0].goal_events.mean.value == 0
        assert kept.experiment.arms == (Arm("1", version=1), Arm("trending", baseline="trending", weight=3))
        assert [unpack_items(one.packed_items) for one in store.experiments.impressions_of("ann")] == [["tea", "jam"]]


def test_a_stored_catalogue_of_upserts_is_curated_once_it_is_opened(settings):
    unpack_format(settings, "0002")
    with closing(sqlite3.connect(settings.home / FILE_NAME)) as released, released:
        released.execute("UPDATE head SET curated = false")
        released.execute("UPDATE items SET listed_at = 1")

    with Store.open(settings) as store:
        assert store.head().curated
        store.record_events([Event("bob", f"other-{number}", timestamp=30) for number in range(20)])
        assert not store.head().curated


def test_postgres_connections_give_up_on_a_lost_server_and_suit_a_pooler(settings, postgres_url):
    with Store.open(on_url(settings, postgres_url)) as store, store.database.connect_directly() as direct:
        with store.database.reading() as pooled:
            for connection in direct, pooled.connection.driver_connection:
                assert connection.prepare_threshold is None
                assert connection.info.get_parameters()["tcp_user_timeout"] == "5000"
        with store.models.training_lock():
            holders = "SELECT state, backend_xmin FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE locktype = %s"
            holders += " AND datname = current_database()"
            assert direct.execute(holders, ["advisory"]).fetchall() == [("idle in transaction", None)]


def test_sqlite_asks_macos_for_a_full_sync(settings):
    with Store.open(settings) as store, store.database.writing() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1


def test_the_upgrade_brings_back_the_events_that_another_type_had_pushed_out_of_a_profile(settings):
    unpack_format(settings, "0002")
    with closing(sqlite3.connect(settings.home / FILE_NAME)) as old, old:
        key, total = old.execute("SELECT key, total FROM users WHERE id = 'ann'").fetchone()
        views = [(key, number, 100 + number) for number in range(NEWEST_EVENTS)]
        old.executemany(
            "INSERT INTO events (user_key, fingerprint, item_key, type_key, time, revision) VALUES (?, ?, 0, 0, ?, 1)",
            views,
        )
        old.execute("UPDATE users SET total = ?, profile = x'' WHERE key = ?", (total + len(views), key))

    with Store.open(settings) as store:
        assert len(profile(store, "ann").events) == total + NEWEST_EVENTS


def test_a_newer_format_is_refused(store, any_settings):
    with store.database.writing() as connection:
        connection.execute(text(f"UPDATE {FORMAT_TABLE} SET version_num = '9999'"))

    with pytest.raises(ShortlistError, match=r"format 9999.*upgrade Shortlist"):
        Store.open(any_settings)


def test_another_programs_tables_are_left_alone(store, any_settings):
    with store.database.writing() as connection:
        connection.execute(text(f"DROP TABLE {FORMAT_TABLE}"))

    with pytest.raises(ShortlistError, match="its own database"):
        Store.open(any_settings)


def test_a_missing_store_is_not_made_when_it_should_exist(settings):
    with pytest.raises(NotReadyError, match="`home`"):
        Store.open(settings, create=False)

    assert not settings.home.exists()


def test_an_empty_database_gets_no_store_when_it_should_hold_one(settings, postgres_url):
    settings = on_url(settings, postgres_url)
    for _ in range(2):
        with pytest.raises(NotReadyError, match="no store at database_url"):
            Store.open(settings, create=False)
    assert not settings.home.exists()

    Store.open(settings, create="if_prepared").close()

    Store.open(settings, create=False).close()


def test_a_damaged_file_is_reported_by_name(settings):
    settings.make_home()
    (settings.home / FILE_NAME).write_bytes(b"not a database" * 100)

    with pytest.raises(UnavailableError, match=FILE_NAME):
        Store.open(settings)


@pytest.mark.parametrize("url", ["mysql://me:hunter2@127.0.0.1/db", "hunter2", "postgres://me:a@hunter2@127.0.0.1/db"])
def test_a_wrong_url_is_refused_without_its_password(settings, url):
    with pytest.raises(InvalidInputError, match="postgresql://") as refusal:
        Store.open(on_url(settings, url))

    assert "hunter2" not in str(refusal.value)


def test_an_unreachable_server_is_reported_without_the_password(settings):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        unreachable = on_url(settings, f"postgres://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}/db")

        with pytest.raises(UnavailableError, match="refused") as failure:
            Store.open(unreachable)

    assert "hunter2" not in "".join(traceback.format_exception(failure.value))


def test_a_failed_statement_shows_no_user_data_and_stores_nothing(store):
    with store.database.writing() as connection:
        connection.execute(text("CREATE UNIQUE INDEX fault ON events (event_id)"))
    events = [Event("ann", item, event_id="private") for item in ("tea", "jam")]

    with pytest.raises(UnavailableError) as failure:
        store.record_events(events)

    assert "private" not in "".join(traceback.format_exception(failure.value))
    assert store.record_events(events[:1]).recorded == 1


@pytest.mark.usefixtures("postgres_cluster")
def test_the_store_recovers_by_itself_after_postgres_crashes(settings):
    with PostgresCluster() as cluster, Store.open(on_url(settings, cluster.url())) as store:
        store.record_events([Event("ann", "tea", timestamp=1)])
        store.head()
        cluster.restart("immediate")
        store.record_events([Event("ann", "jam", timestamp=2)])
        assert history(store, "ann") == ["tea", "jam"]

        cluster.stop()
        for call in store.head, store.schema, lambda: store.delete_user("ann"):
            with pytest.raises(UnavailableError):
                call()

        cluster.start()
        assert profile(store, "ann").total == store.delete_user("ann") == 2
