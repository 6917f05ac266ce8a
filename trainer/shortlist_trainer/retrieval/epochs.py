"""Chooses LightFM's number of epochs by recall: its job is only to get the right items into the shortlist."""

import numpy as np

from shortlist.data.queries import Repeats
from shortlist.numeric.arrays import bits_of
from shortlist.retrieval.eligibility import eligible_items
from shortlist_trainer.dataset.dataset import Dataset
from shortlist_trainer.dataset.windows import ground_truth_in, pair_codes
from shortlist_trainer.retrieval.index import build_index
from shortlist_trainer.retrieval.lightfm import Embedder
from shortlist_trainer.retrieval.pairs import Pairs

_EPOCHS_PER_STEP = 5
_MAX_EPOCHS = 60
_PATIENCE = 2
_MAX_USERS = 2_000


def recall_by_epochs(dataset: Dataset, cutoff: int, end: int, seed: int, threads: int) -> dict[int, float]:
    """Return the recall of LightFM's best candidates in a window, every few epochs, until it has stopped rising."""
    train_set, ground_truth = dataset.until(cutoff), ground_truth_in(dataset, cutoff, end)
    users = np.random.default_rng(seed).permutation(np.unique(ground_truth >> 32))
    users = users[np.diff(train_set.log.offsets)[users] > 0][:_MAX_USERS]
    ground_truth = ground_truth[np.isin(ground_truth >> 32, users)]
    if not len(ground_truth):
        return {}
    user_batch = train_set.encoder.user_batch([train_set.profile(user) for user in users.tolist()])
    on_offer = bits_of(dataset.on_offer(train_set, cutoff))
    eligible = eligible_items(on_offer, user_batch, Repeats.DEFAULT, dataset.spec.task.repeats)
    embedder, pairs, recalls = Embedder(dataset, seed, threads), Pairs.from_dataset(train_set), dict[int, float]()
    for epochs in range(_EPOCHS_PER_STEP, _MAX_EPOCHS + 1, _EPOCHS_PER_STEP):
        embeddings = embedder.fit(pairs, _EPOCHS_PER_STEP, warm=True)
        index, _ = build_index(embeddings, train_set, seed)
        _, found = index.search(
            embeddings.queries(user_batch), eligible, dataset.spec.retrieval.candidates, embeddings.items
        )
        recalls[epochs] = float(np.isin(ground_truth, pair_codes(users[:, None], found)).mean())
        if epochs - max(recalls, key=recalls.__getitem__) >= _PATIENCE * _EPOCHS_PER_STEP:
            break
    return recalls
