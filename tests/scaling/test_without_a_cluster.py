"""An export is the work of one model version and holds a few batches at a time; unused extras cost nothing."""

import subprocess
import sys
from itertools import count

import pytest

from shortlist.errors import UnavailableError
from shortlist.io.export.table import ListTable
from shortlist.parallel.cluster import HERE, Job
from shortlist.store import Store
from shortlist.system.machine import usable_cores
from tests.support.commands import run
from tests.support.models import train_on


def test_an_export_keeps_its_version_through_a_switch_and_fails_if_that_is_pruned(planted, tmp_path, monkeypatch):
    train_on(planted.changed("training", seed=1), force=True)
    monkeypatch.setattr("shortlist.live.store_follower.STALE_AFTER", 0)
    monkeypatch.setattr("shortlist.io.export.audience._USERS_PER_BATCH", max(50 // usable_cores(), 1))
    rows = ListTable.rows

    def export(meanwhile):
        monkeypatch.setattr(ListTable, "rows", lambda *given: (meanwhile(), rows(*given))[1])
        run("export", "--out", tmp_path / "lists.csv", "--home", planted.home)
        return (tmp_path / "lists.csv").read_text().splitlines()

    with Store.open(planted) as store:
        of_the_second = export(lambda: None)
        assert export(lambda: store.models.activate(1)) == of_the_second != export(lambda: None)

        train_on(planted, force=True)
        with pytest.raises(UnavailableError, match="version 1 was lost"):
            export(lambda: (store.models.activate(2), store.models.activate(3), store.models.prune(1)))


def test_tasks_are_taken_only_a_few_ahead_of_their_results():
    tasks = count()
    assert next(HERE.map(Job(max, -1, None, brief=True), tasks)) == 0
    assert next(tasks) == 2 * usable_cores() + 1


def test_serving_and_exporting_load_neither_extra_until_it_is_used():
    script = "import sys, shortlist_services.launcher.worker, shortlist.io.export.job; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"shortlist.system.s3", "shortlist.parallel.cluster"} <= {*imported}
    assert not {*imported} & {"fsspec", "s3fs", "dask", "distributed"}
