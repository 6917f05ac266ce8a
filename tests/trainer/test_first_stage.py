"""LightFM, its index, and the links."""

from dataclasses import replace

import numpy as np
import pytest

from shortlist.data.profile import Profile
from shortlist.data.queries import RelatedQuery
from shortlist.data.records import Event, ItemChange, Kind
from shortlist.data.times import DAY
from shortlist.live import Replica
from shortlist.live.in_process import open_recommender
from shortlist.numeric.arrays import bits_of, owners_of
from shortlist.recommend.stages import UserRequest
from shortlist.retrieval.shortlist import RetrievalOptions
from shortlist.retrieval.sources import LIGHTFM, SOURCES
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist_trainer.dataset.windows import pair_codes
from shortlist_trainer.fitting import prepare
from shortlist_trainer.retrieval.index import build_index
from shortlist_trainer.retrieval.lightfm import Embedder
from shortlist_trainer.retrieval.pairs import Pairs
from shortlist_trainer.training import train
from tests.support.commands import run
from tests.support.logs import START, group_of, plant, planted_events, quick
from tests.support.models import lists_for, overlap, train_on


@pytest.fixture(scope="module")
def dataset_with(tmp_path_factory):
    settings = quick(load_settings(tmp_path_factory.mktemp("first-stage")))
    with Store.open(settings) as store:
        plant(store)
        cold = [(group, f"cold-{group}-0") for group in range(4)]
        store.upsert_items([ItemChange(name, {"genre": f"genre-{group}"}) for group, name in cold])
        store.upsert_items(
            [
                ItemChange(f"item-{group}-{n}", {"blurb": f"all about theme{group} and more of it"})
                for group in range(4)
                for n in range(60)
            ]
        )
        store.upsert_items(
            [ItemChange(f"wordy-{group}-0", {"blurb": f"all about theme{group} and more of it"}) for group in range(4)]
        )
        snapshot = store.snapshot()
    snapshot = replace(
        snapshot, schema=replace(snapshot.schema, item_kinds={**snapshot.schema.item_kinds, "blurb": Kind.TEXT})
    )
    return lambda **lightfm: prepare(snapshot, settings.changed("lightfm", **lightfm))[0]


def embed(dataset, epochs=15):
    embedder = Embedder(dataset, seed=0, threads=1)
    return embedder.fit(Pairs.from_dataset(dataset.whole), epochs), embedder.last


def best_group(dataset, embeddings, vectors):
    """For each vector, the group of the learned item that it scores highest, biases aside."""
    keys = np.flatnonzero(embeddings.learned)
    best = keys[(vectors[:, :-1] @ embeddings.items[keys, :-1].T).argmax(axis=1)]
    return [group_of(item) for item in dataset.catalogue.ids.of_keys(best)]


def test_faiss_scores_equal_lightfms_predictions(dataset_with):
    dataset = dataset_with()
    embeddings, fit = embed(dataset)
    index, _ = build_index(embeddings, dataset.whole, seed=0)
    biases, vectors = fit.model.get_user_representations(fit.user.features)
    queries = np.column_stack([vectors, np.ones(len(vectors))]).astype(np.float32)[:10]
    everything = np.tile(bits_of(np.ones(dataset.catalogue.size, bool)), (10, 1))

    scores, keys = index.search(queries, everything, 30, embeddings.items)

    for user in range(10):
        predicted = fit.model.predict(user, np.arange(len(fit.item.keys)), fit.item.features, fit.user.features)
        assert keys[user].tolist() == fit.item.keys[np.argsort(-predicted)[:30]].tolist()
        np.testing.assert_allclose(scores[user] + biases[user], np.sort(predicted)[::-1][:30], atol=1e-5)


@pytest.mark.parametrize("optimiser", ["adagrad", "adadelta"])
@pytest.mark.parametrize("loss", ["warp", "bpr", "warp-kos"])
def test_every_loss_and_optimiser_finds_the_groups(dataset_with, loss, optimiser):
    dataset = dataset_with(loss=loss, optimiser=optimiser, item_features=False, user_features=False)
    embeddings, fit = embed(dataset, 30)
    user_batch = dataset.whole.encoder.user_batch([dataset.whole.profile(user) for user in fit.user.keys[:50].tolist()])
    own = [group_of(item) for item in dataset.catalogue.ids.of_keys(user_batch.items[user_batch.offsets[:-1]])]
    assert (fit.model.loss, fit.model.learning_schedule) == (loss, optimiser)
    assert best_group(dataset, embeddings, embeddings.queries(user_batch)) == own


@pytest.mark.parametrize(
    ("name", "on", "off"), [("cold", {}, {"item_features": False}), ("wordy", {"words": 1_000}, {})]
)
def test_an_item_without_events_gets_a_vector_from_its_categories_or_words(dataset_with, name, on, off):
    dataset = dataset_with(**on)
    keys = dataset.catalogue.ids.keys([f"{name}-{group}-0" for group in range(4)])
    embeddings, _ = embed(dataset)
    assert not embeddings.learned[keys].any()
    assert best_group(dataset, embeddings, embeddings.items[keys]) == [0, 1, 2, 3]
    assert not embed(dataset_with(**off))[0].items[keys].any()


def test_a_user_without_events_gets_a_vector_from_their_attributes(dataset_with):
    dataset = dataset_with()
    embeddings, _ = embed(dataset)
    user_batch = dataset.whole.encoder.user_batch(
        [Profile(attributes={"region": f"region-{group}"}) for group in range(4)]
    )
    assert best_group(dataset, embeddings, embeddings.queries(user_batch)) == [0, 1, 2, 3]


@pytest.mark.parametrize(("rounds", "users"), [(0, [0, 1, 2, 3]), (1, [0, 1, 2]), (5, [0, 1])])
def test_pruning_repeats_because_each_round_thins_the_other_side(rounds, users):
    owners, items = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [2, 1], [2, 2], [3, 2]], np.int32).T
    pairs = Pairs(owners, items, np.ones(7, np.float32), np.ones(7, np.float32))
    assert sorted({*pairs.pruned(2, 2, rounds).users.tolist()}) == users


def test_what_is_pruned_is_still_served_and_recommended(settings):
    events = [
        *planted_events(),
        Event("rare-0-0", "item-0-1", "purchase", START),
        Event("user-0-0", "rare-0-0", "purchase", START + 99 * DAY),
    ]
    trained = train_on(settings.changed("lightfm", min_user_positives=3, min_item_positives=15), events)
    rare_users, others = lists_for(settings, ["rare-0-0", "user-0-4"], count=100)
    assert trained.manifest.index.items < 200
    assert {group_of(item) for item in rare_users[:5]} == {0}
    assert "rare-0-0" in others


def test_epochs_are_chosen_by_recall(planted):
    trained = train_on(planted.changed("lightfm", epochs="auto").changed("retrieval", candidates=20))
    (note,) = [note for note in trained.manifest.notes if "epochs" in note]
    # Twenty items at random would find under a tenth.
    assert float(note.rpartition(" ")[2].rstrip(".")) > 0.5


def test_with_an_inverted_file_the_shortlist_holds_nearly_all_of_the_exact_one(settings, test_data):
    run("import", "--events", test_data / "retail/events.parquet", "--home", settings.home)
    shortlists = []
    with Store.open(settings) as store:
        for index in "exact", "ivf":
            chosen = (
                quick(settings)
                .changed("retrieval", index=index)
                .changed("training", windows=1)
                .changed("lightfm", epochs=4)
            )
            trained = train(store, chosen, force=True)
            assert trained.manifest.index.kind == index
            with Replica(store, settings) as replica:
                features, candidates = replica.features(), replica.candidates()
                replica.sync()
                user_batch = features.user_batch(
                    trained.version, [UserRequest(user) for user in next(store.user_ids())[:200]]
                )
                found = candidates.shortlist(trained.version, user_batch, RetrievalOptions(20))
            codes = pair_codes(owners_of(found.offsets), found.items)
            shortlists.append((codes, codes[found.origins & 1 << SOURCES.index(LIGHTFM) > 0]))
    for exact, approximate in zip(*shortlists, strict=True):
        assert np.isin(exact, approximate).mean() >= 0.95


def test_with_an_inverted_file_similar_items_are_found_among_the_favourites_and_in_the_tail(planted):
    lists = []
    for index in "exact", "ivf":
        trained = train_on(planted.changed("retrieval", index=index, candidates=20), force=True)
        assert trained.manifest.index.kind == index
        with open_recommender(planted) as (_, recommender):
            lists.append([recommender.related(RelatedQuery((item,))).item_ids for item in ("item-1-0", "item-2-55")])
    assert overlap(*lists) >= 0.95
