import subprocess
import sys

import numpy as np
import pytest

from shortlist.errors import InvalidInputError, NotReadyError, ShortlistError
from shortlist.store import Store


def publish(store: Store, activate: bool = True) -> bool:
    return store.models.publish(store.models.reserve(), "{}", np.zeros((1, 2), np.float32), activate)


def state(store: Store) -> tuple[int | None, int | None, bool]:
    registry = store.models.registry()
    return registry.active, registry.previous, registry.pinned


def test_only_a_published_version_is_listed_and_no_number_is_used_twice(store):
    store.models.reserve()
    assert store.head().registry_revision == 0

    assert [publish(store), publish(store, activate=False), publish(store)] == [True, False, True]

    assert [model.version for model in store.models.registry().models] == [2, 3, 4]
    assert state(store) == (4, 2, False)
    assert store.head().registry_revision == store.head().revision


def test_training_never_undoes_a_rollback(store):
    publish(store)
    with pytest.raises(NotReadyError):
        store.models.rollback()
    publish(store)

    assert store.models.rollback() == 1
    assert not publish(store)
    assert state(store) == (1, 2, True)

    store.models.unpin()
    assert publish(store)
    assert state(store) == (4, 1, False)


def test_pruning_spares_the_versions_in_use(store):
    for _ in range(6):
        publish(store)
    store.models.activate(1)
    store.models.activate(2)

    assert store.models.prune(keep=10) == []
    assert store.models.prune(keep=1, spare=[4]) == [3, 5]

    with pytest.raises(NotReadyError):
        store.models.statistics(3)
    with pytest.raises(InvalidInputError, match="choose from 1, 2, 4, 6"):
        store.models.activate(3)


def test_statistics_come_back_exactly(store):
    for version, items in enumerate([0, 40_000], 1):
        statistics = np.random.default_rng(0).random((3, items), np.float32).T
        store.models.publish(version, "{}", statistics, activate=True)

        np.testing.assert_array_equal(store.models.statistics(version), statistics, strict=True)


def test_a_second_trainer_is_refused_until_the_first_is_done(store, any_settings):
    with Store.open(any_settings) as other:
        with store.models.training_lock(), pytest.raises(ShortlistError, match="Another trainer"):
            other.models.training_lock().__enter__()
        with other.models.training_lock():
            pass


def test_a_killed_trainer_leaves_the_lock_free(store, any_settings, monkeypatch):
    script = (
        "from shortlist.settings import load_settings; from shortlist.store import Store\n"
        "with Store.open(load_settings()).models.training_lock(): input('held\\n')"
    )
    monkeypatch.setenv("SHORTLIST_HOME", str(any_settings.home))
    if any_settings.database_url:
        monkeypatch.setenv("SHORTLIST_DATABASE_URL", any_settings.database_url.get_secret_value())

    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as trainer:
        trainer.stdout.readline()
        with pytest.raises(ShortlistError, match="Another trainer"):
            store.models.training_lock().__enter__()
        trainer.kill()

    with store.models.training_lock():
        pass
