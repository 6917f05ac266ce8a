"""`--scheduler` on a real scheduler with two worker processes gives what the same command gives alone."""

import pickle
import sys
from contextlib import nullcontext
from functools import partial

import pytest

from shortlist.errors import InvalidInputError, UnavailableError
from shortlist.io.export.table import ListTable
from shortlist.parallel import dask_cluster
from shortlist.parallel.cluster import HERE, Job
from shortlist.parallel.connection import open_cluster
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist_trainer.evaluation import tuning
from shortlist_trainer.training import latest_manifest
from tests.support.commands import run
from tests.support.logs import quick
from tests.support.seaweed import free_ports
from tests.support.servers import eventually
from tests.support.workers import DaskProcesses

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def processes():
    with DaskProcesses() as started:
        yield started


@pytest.fixture
def dask(processes, monkeypatch):
    monkeypatch.setattr("shortlist.io.export.audience._USERS_PER_BATCH", 4)  # So that 400 users are many tasks.
    processes.grow_to(2)
    return processes


def export(settings, *options):
    run("export", "--out", settings.home / "lists.csv", "--with", "title", *options, "--home", settings.home)
    return (settings.home / "lists.csv").read_text()


def at_the_first_lists(monkeypatch, mishap):
    rows, mishaps = ListTable.rows, [mishap]
    monkeypatch.setattr(ListTable, "rows", lambda *given: (mishaps and mishaps.pop()(), rows(*given))[1])


def jobs_on(dask):
    plugins = dask.client.run(lambda dask_worker: list(dask_worker.plugins))
    return [name for names in plugins.values() for name in names if name.startswith("shortlist")]


def both_worked(dask, before):
    return [done > before[worker] for worker, done in dask.tasks_done().items()] == [True, True]


def test_two_workers_export_the_same_file(planted, dask):
    before = dask.tasks_done()
    assert export(planted, "--scheduler", dask.address) == export(planted)
    assert both_worked(dask, before)
    assert not jobs_on(dask)


def test_two_workers_train_the_very_same_model(planted, dask, monkeypatch):
    (planted.home / "shortlist.toml").write_text(
        "[training]\nwindows = 4\n[ranker]\ntrees = 5\nusers_per_window = 128\n"
    )
    before, made = dask.tasks_done(), []
    for options in [], ["--scheduler", dask.address]:
        run("train", "--threads", 1, *options, "--home", planted.home)
        with Store.open(planted) as store:
            made.append(latest_manifest(store.models.registry()))
    assert any(made[0].ranker.importance.values())
    assert (made[0].checksums, made[0].ranker.quality) == (made[1].checksums, made[1].ranker.quality)
    assert both_worked(dask, before)


def test_two_workers_share_the_trials_and_find_the_same(planted, dask, monkeypatch):
    monkeypatch.setattr(tuning, "SPACE", {"ranker.trees": tuning.IntDistribution(1, 40)})
    settings = quick(planted).changed("ranker", trees=1, users_per_window=128).changed("lightfm", epochs=3)
    with Store.open(planted) as store:
        snapshot = store.snapshot()

    def search(cluster):
        """The clock stands still until the second trial has started."""
        steps = []
        clock = type("Clock", (), {"monotonic": lambda: 2.0 * any("Trial 2" in step for step in steps)})
        monkeypatch.setattr(tuning, "time", clock)
        return tuning.tune(snapshot, settings, 1, None, steps.append, cluster)

    before = dask.tasks_done()
    with open_cluster(dask.address) as cluster:
        shared = search(cluster)
    assert (shared.trials, shared) == (2, search(HERE))
    assert both_worked(dask, before)


def test_a_workers_error_is_the_commands_and_the_job_leaves_the_cluster(planted, dask, monkeypatch):
    monkeypatch.setattr("shortlist.io.export.lists.partial", _of_another_store)
    with pytest.raises(InvalidInputError, match="does not reach this store"):
        export(planted, "--scheduler", dask.address)
    assert not (planted.home / "lists.csv").exists()
    eventually(lambda: not jobs_on(dask))


def _of_another_store(function, *arguments):
    return partial(function, *["another" if isinstance(one, str) else one for one in arguments])


def test_the_file_is_the_same_when_a_worker_is_killed(planted, dask, monkeypatch):
    expected, victim = export(planted), dask.workers[0]
    at_the_first_lists(monkeypatch, victim.kill)
    assert export(planted, "--scheduler", dask.address) == expected
    assert (victim.wait(), len(dask.tasks_done())) == (-9, 1)


def test_an_export_that_loses_every_worker_says_so_and_writes_nothing(planted, processes, monkeypatch):
    processes.grow_to(1)
    monkeypatch.setattr("shortlist.io.export.audience._USERS_PER_BATCH", 4)
    monkeypatch.setattr(dask_cluster, "WORKERLESS_SECONDS", 0.1)
    monkeypatch.setattr(dask_cluster, "LOOK_EVERY_SECONDS", 0.1)
    at_the_first_lists(monkeypatch, lambda: [worker.kill() for worker in processes.workers])
    with pytest.raises(UnavailableError, match="has no worker"):
        export(planted, "--scheduler", processes.address)
    assert not (planted.home / "lists.csv").exists()


def test_a_lost_scheduler_is_one_sentence(monkeypatch):
    monkeypatch.setattr(dask_cluster, "CONNECT_SECONDS", 1)
    with DaskProcesses() as processes, open_cluster(processes.address) as cluster:
        processes.client.close()
        processes.scheduler.kill()
        with pytest.raises(UnavailableError, match="was lost"):
            list(cluster.map(Job(max, 0, partial(nullcontext, 0)), [1]))


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{closed}", "htp://127.0.0.1:1", "127.0.0.1:port"])
@pytest.mark.parametrize("command", ["train", "tune"])
def test_a_wrong_address_is_one_sentence(planted, monkeypatch, command, address):
    monkeypatch.setattr(dask_cluster, "CONNECT_SECONDS", 0.1)
    with pytest.raises(UnavailableError, match="tcp://HOST:PORT"):
        run(command, "--scheduler", address.format(closed=free_ports(1)[0]), "--home", planted.home)


def test_without_the_extra_one_sentence_says_how_to_get_it(planted, monkeypatch):
    monkeypatch.delitem(sys.modules, "shortlist.parallel.dask_cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InvalidInputError, match=r"pip install .*\[dask\]"):
        export(planted, "--scheduler", "tcp://127.0.0.1:1")


def test_no_secret_goes_to_the_workers(settings, monkeypatch):
    for name in "DATABASE_URL", "SERVING__SECRET", "S3__ACCESS_KEY", "S3__SECRET_KEY":
        monkeypatch.setenv(f"SHORTLIST_{name}", "hush" * 5)
    settings = load_settings(settings.home)
    assert b"hush" in pickle.dumps(settings)
    assert b"hush" not in pickle.dumps(settings.for_workers())
