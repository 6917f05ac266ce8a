"""With bundles in a bucket, machines share only that and the database."""

import shutil
import sys

import pytest

from shortlist.backup import back_up, restore
from shortlist.errors import InvalidInputError, UnavailableError
from shortlist.live import Replica
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist.system.s3 import BucketError, Place
from shortlist_services.health.checks import check_store
from tests.support.bundles import contents_of, copy_of_database, publish
from tests.support.commands import run
from tests.support.logs import plant
from tests.support.models import lists_for, train_on
from tests.support.seaweed import free_ports
from tests.support.servers import eventually

pytestmark = pytest.mark.slow
USERS = ["user-0-0", "user-1-1"]


@pytest.fixture
def trainer(planted, bucket, monkeypatch):
    """Version 1 is only in its home, and version 2 is in the bucket too."""
    monkeypatch.setenv("SHORTLIST_BUNDLES_URL", bucket)
    settings = load_settings(planted.home)
    train_on(settings)
    return settings


def versions_in(seaweed, bucket):
    return sorted({path.split("/")[-2] for path in seaweed.files.find(bucket)} - {"claims"})


def test_a_service_with_a_home_of_its_own_follows_the_trainer_and_both_prune(
    seaweed, bucket, postgres_url, tmp_path, monkeypatch
):
    monkeypatch.setenv("SHORTLIST_BUNDLES_URL", bucket)
    monkeypatch.setenv("SHORTLIST_DATABASE_URL", postgres_url)
    monkeypatch.setenv("SHORTLIST_TRAINING__KEEP_VERSIONS", "2")
    trainer, service, ranker = (load_settings(tmp_path / name) for name in ("trainer", "service", "ranker"))
    with Store.open(trainer) as store:
        plant(store)
    for _ in range(3):
        train_on(trainer, force=True)
        assert lists_for(service, USERS) == lists_for(trainer, USERS)
    copies = sorted(folder.name.partition("-")[0] for folder in service.bundles.iterdir())
    assert versions_in(seaweed, bucket) == copies == ["2", "3"]

    with Store.open(ranker) as store, Replica(store, ranker) as replica:
        replica.ranking()
        replica.sync()
    assert {path.name.partition(".")[0] for path in ranker.bundles.glob("3-*/[a-z]*")} == {"rankers"}


def test_a_copy_of_the_database_and_its_original_keep_their_models_in_one_bucket(
    seaweed, bucket, planted, postgres_url, postgres_cluster, tmp_path, monkeypatch
):
    monkeypatch.setenv("SHORTLIST_BUNDLES_URL", bucket)
    monkeypatch.setenv("SHORTLIST_DATABASE_URL", postgres_url)
    original = load_settings(tmp_path / "original")
    publish(original, "shared")
    with copy_of_database(postgres_cluster, original, tmp_path / "copy") as copy:
        for _ in range(3):
            publish(copy, "the copy's")
        assert len(versions_in(seaweed, bucket)) == 3
        assert contents_of(original, tmp_path / "service") == {1: "shared"}
        for _ in range(2):
            publish(original, "the original's")
        assert contents_of(original, tmp_path / "service") == {2: "the original's", 3: "the original's"}
        assert contents_of(copy, tmp_path / "service") == {3: "the copy's", 4: "the copy's"}
    assert "1" not in versions_in(seaweed, bucket)


def test_bundles_that_nobody_has_claimed_yet_are_read_and_left_in_the_bucket(seaweed, bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTLIST_BUNDLES_URL", bucket)
    settings = load_settings(tmp_path / "home")
    publish(settings, "released")
    seaweed.files.rm(seaweed.files.glob(f"{bucket}/*/claims/*"))
    assert contents_of(settings, tmp_path / "service") == {1: "released"}
    for _ in range(3):
        publish(settings, "new")
    assert versions_in(seaweed, bucket) == ["1", "3", "4"]


def test_a_service_claims_its_versions_in_the_bucket(trainer, seaweed, bucket):
    (claim,) = seaweed.files.glob(f"{bucket}/*/claims/*")
    seaweed.files.pipe(claim, b"3")  # Only what a trainer is at work on.
    with Store.open(trainer) as store, Replica(store, trainer) as replica:
        replica.ranking()
        replica.start()
        eventually(lambda: seaweed.files.cat(claim) == b"1 2 3")


def test_a_damaged_copy_is_fetched_again_and_a_damaged_origin_is_named(trainer, seaweed, bucket):
    expected = lists_for(trainer, USERS)
    (trainer.bundles / "2" / "index.faiss").write_bytes(b"rot")
    assert lists_for(trainer, USERS) == expected
    assert all(check.ok for check in check_store(trainer))

    (origin,) = seaweed.files.glob(f"{bucket}/*/2/index.faiss")
    seaweed.files.pipe(origin, b"rot")
    assert f"{origin} does not match" in list(check_store(trainer))[-1].cure
    with pytest.raises(InvalidInputError, match=r"s3://.* cannot be read.*choose another"):
        run("models", "activate", 1, "--home", trainer.home)
    shutil.rmtree(trainer.bundles)
    with pytest.raises(UnavailableError, match=r"index\.faiss does not match"):
        lists_for(trainer, USERS)


def test_a_bundle_that_did_not_arrive_whole_is_not_published_and_is_swept(trainer, seaweed, bucket, monkeypatch):
    upload = Place.upload
    with monkeypatch.context() as patch:
        patch.setattr(Place, "upload", lambda place, path: path.name == "rankers.horizon.txt" or upload(place, path))
        with pytest.raises(UnavailableError, match=r"rankers\.horizon\.txt"):
            train_on(trainer, force=True)
    with Store.open(trainer) as store:
        assert [model.version for model in store.models.registry().models] == [1, 2]
    assert versions_in(seaweed, bucket) == ["2", "3"]
    train_on(trainer, force=True)
    assert versions_in(seaweed, bucket) == ["2", "4"]


def test_a_backup_takes_the_bundles_from_either_place_and_a_restore_puts_them_in_the_bucket(
    trainer, seaweed, bucket, tmp_path
):
    expected = lists_for(trainer, USERS)
    shutil.rmtree(trainer.bundles / "2")
    with Store.open(trainer) as store:
        assert back_up(store, tmp_path / "backup").versions == [1, 2]
        before = seaweed.files.find(bucket)
        with pytest.raises(InvalidInputError, match="`force`"):
            restore(store, tmp_path / "backup")
        assert seaweed.files.find(bucket) == before
        restore(store, tmp_path / "backup", force=True)
        assert all(store.head().store_uuid in path for path in seaweed.files.find(bucket))
    shutil.rmtree(trainer.bundles)
    assert (versions_in(seaweed, bucket), lists_for(trainer, USERS)) == (["1", "2"], expected)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("S3__SECRET_KEY", "a-wrong-secret", "was refused: check the"),
        ("S3__ACCESS_KEY", "a-wrong-key", "was refused: check the"),
        ("S3__ENDPOINT", "http://127.0.0.1:{closed}", "cannot be used at http://127.0.0.1"),
        ("BUNDLES_URL", "s3://no-such-bucket/models", "There is no bucket no-such-bucket"),
    ],
)
def test_training_stops_at_once_on_storage_that_it_cannot_use_and_shows_no_key(
    planted, seaweed, bucket, monkeypatch, caplog, name, value, cause
):
    monkeypatch.setenv("SHORTLIST_BUNDLES_URL", bucket)
    monkeypatch.setenv(f"SHORTLIST_{name}", value.format(closed=free_ports(1)[0]))
    monkeypatch.delattr("shortlist_trainer.training.fit")
    settings = load_settings(planted.home)
    with pytest.raises(BucketError, match=cause) as raised:
        train_on(settings)
    shown = f"{raised.getrepr(style='native')}{caplog.text}{settings!r}"
    assert not any(key in shown for key in ("a-wrong", seaweed.access_key, seaweed.secret_key))


@pytest.mark.parametrize(
    ("name", "value"),
    [("BUNDLES_URL", "s3://key:hush@bucket/models"), ("S3__ENDPOINT", "http://key:hush@127.0.0.1")],
)
def test_keys_inside_an_address_are_refused_and_not_repeated(tmp_path, monkeypatch, name, value):
    monkeypatch.setenv(f"SHORTLIST_{name}", value)
    with pytest.raises(InvalidInputError, match="write it as") as raised:
        load_settings(tmp_path)
    assert "hush" not in str(raised.value)


def test_without_the_extra_one_sentence_says_how_to_get_it(planted, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(InvalidInputError, match=r"pip install .*\[s3\]"):
        train_on(planted.model_copy(update={"bundles_url": "s3://shop/models"}))
