"""Whatever befalls a trainer, the active model serves on, and only a whole bundle takes its place."""

import shutil
import signal
import subprocess
import sys

import pytest
from pydantic import SecretStr

from shortlist.errors import InvalidInputError, ShortlistError
from shortlist.store import Store
from shortlist_trainer import training
from tests.support.commands import run
from tests.support.logs import plant, quick
from tests.support.models import lists_for, train_on
from tests.support.servers import PATIENCE_SECONDS, environment_of

TRAINER = """
import os, resource, signal
from shortlist_cli.main import main
from shortlist_trainer import training

write = training.write_bundle

def with_a_mishap(*arguments):
    {mishap}
    return write(*arguments)

training.write_bundle = with_a_mishap
main()
"""
KILL = "lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)"
QUICK = {"SHORTLIST_TRAINING__WINDOWS": "2", "SHORTLIST_RANKER__TREES": "5", "SHORTLIST_LIGHTFM__FACTORS": "16"}


def train_with(settings, mishap):
    command = [sys.executable, "-c", TRAINER.format(mishap=mishap), "train", "--force", "--threads", "1"]
    environment = environment_of(settings, **QUICK)
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def folders(settings):
    return sorted(folder.name for folder in settings.bundles.iterdir())


def served(settings):
    with Store.open(settings) as store:
        return store.models.registry().active, lists_for(settings, next(store.user_ids())[:3])


@pytest.mark.parametrize(
    ("mishap", "left"),
    [(f"import numpy; numpy.save = {KILL}", "2.unfinished"), (f"write(*arguments); ({KILL})()", "2")],
    ids=["half written", "written but not published"],
)
def test_a_killed_trainer_leaves_the_active_model_and_the_next_run_cleans_up(planted, mishap, left):
    before = served(planted)
    assert train_with(planted, mishap).returncode == -signal.SIGKILL
    assert (folders(planted), served(planted)) == (["1", left], before)
    train_on(planted, force=True)
    assert (folders(planted), served(planted)[0]) == (["1", "3"], 3)


def test_a_full_disk_is_one_sentence_and_leaves_the_active_model_and_no_remains(planted):
    before, room = served(planted), (planted.bundles / "1" / "index.faiss").stat().st_size // 2
    done = train_with(planted, f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))")
    assert done.returncode == 1
    assert "check that the disk has room" in done.stderr
    assert "Traceback" not in done.stderr
    assert (folders(planted), served(planted)) == (["1"], before)
    train_on(planted, force=True)
    assert served(planted)[0] == 3


def test_a_file_that_was_cut_short_in_silence_is_not_published(planted, monkeypatch):
    monkeypatch.setattr("shortlist.model.index.Index.write", lambda _, path: path.write_bytes(b"IxFI"))
    with pytest.raises(ShortlistError, match="cut short"):
        train_on(planted, force=True)
    assert (folders(planted), served(planted)[0]) == (["1"], 1)


def test_a_trainer_that_lost_its_lock_and_was_overtaken_publishes_nothing(
    settings, postgres_url, postgres_cluster, monkeypatch
):
    settings = quick(settings.model_copy(update={"database_url": SecretStr(postgres_url)}))
    with Store.open(settings) as store:
        plant(store)
        publish = store.models.publish

        def after_a_restart_and_a_rival(*arguments, **options):
            postgres_cluster.restart()
            train_on(settings)
            return publish(*arguments, **options)

        monkeypatch.setattr(store.models, "publish", after_a_restart_and_a_rival)
        with pytest.raises(ShortlistError, match="overtook"):
            training.train(store, settings)
        assert [model.version for model in store.models.registry().models] == [2]
    assert (folders(settings), served(settings)[0]) == (["2"], 2)


def test_a_trainer_leaves_the_folder_of_a_later_one_alone(planted):
    (planted.bundles / "3.unfinished").mkdir()
    train_on(planted)
    assert folders(planted) == ["1", "2", "3.unfinished"]


@pytest.mark.parametrize("command", [["activate", 1], ["rollback"]], ids=["activate", "rollback"])
def test_a_version_is_chosen_by_hand_only_if_its_bundle_is_whole(planted, command, tmp_path):
    train_on(planted, force=True)
    shutil.move(planted.bundles / "1" / "index.faiss", tmp_path)
    with pytest.raises(InvalidInputError, match=r"index\.faiss cannot be read.*choose another"):
        run("models", *command, "--home", planted.home)
    assert served(planted)[0] == 2
    shutil.move(tmp_path / "index.faiss", planted.bundles / "1")
    assert "Version 1 is active" in run("models", *command, "--home", planted.home)
    assert served(planted)[0] == 1
