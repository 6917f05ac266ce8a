"""Fits the first stage on the events up to a cutoff."""

from copy import copy
from importlib import import_module

from shortlist.bundle.manifest import IndexReport
from shortlist.model.embeddings import Embeddings
from shortlist.model.first_stage import FirstStage, arrays_of
from shortlist.model.state import ModelState
from shortlist.retrieval.layout import layout_of
from shortlist_trainer.dataset.dataset import Dataset, DatasetAsOf
from shortlist_trainer.retrieval import sources
from shortlist_trainer.retrieval.fit_data import FitData
from shortlist_trainer.retrieval.index import build_index
from shortlist_trainer.retrieval.lightfm import Embedder
from shortlist_trainer.retrieval.pairs import Pairs
from shortlist_trainer.retrieval.taken_together import fit_taken_together
from shortlist_trainer.retrieval.token_popularity import fit_token_popularity

_WARM_START_DIVISOR = 5
"""A fit that starts from the one before needs this many times fewer epochs."""


class FirstStageFitter:
    """Fits first stages for ever later cutoffs. Each LightFM fit may warm-start from the one before."""

    def __init__(self, dataset: Dataset, epochs: int, seed: int, threads: int) -> None:
        self.index_report: IndexReport
        self._dataset = dataset
        self._embedder = Embedder(dataset, seed, threads)
        self._epochs = epochs
        self._seed = seed
        self._threads = threads

    def fit(self, train_set: DatasetAsOf, final: bool = False) -> ModelState:
        """Fit the whole first stage. Only the final fit has the item graph for related items."""
        pairs = Pairs.from_dataset(train_set)
        state, self.index_report = fit_sources(self.embed(pairs), train_set, pairs, self._seed, self._threads, final)
        return state

    def fork(self) -> "FirstStageFitter":
        """Return a fitter that goes on from the fits so far, and shares no later one with this fitter."""
        fork = copy(self)
        fork._embedder = copy(self._embedder)
        return fork

    def embed(self, pairs: Pairs) -> Embeddings:
        """Fit LightFM, which is the one part that depends on the fit before."""
        warm = self._dataset.spec.lightfm.warm_start and self._embedder.has_fit
        return self._embedder.fit(pairs, -(-self._epochs // _WARM_START_DIVISOR) if warm else self._epochs, warm)


def fit_sources(
    embeddings: Embeddings, train_set: DatasetAsOf, pairs: Pairs, seed: int, threads: int, final: bool = False
) -> tuple[ModelState, IndexReport]:
    """Build the index and fit the other sources around given embeddings. Any worker can do this part."""
    index, report = build_index(embeddings, train_set, seed)
    data = FitData(train_set, pairs, threads)
    fitted = [slot.source.name for slot in layout_of(data.spec) if slot.source.is_fitted]
    arrays = {name: arrays_of(import_module(f"{sources.__name__}.{name}").fit(data)) for name in fitted}
    together = fit_taken_together(data) if final else None
    first_stage = FirstStage(embeddings, index, arrays, fit_token_popularity(data), together)
    return ModelState(
        train_set.encoder, first_stage, train_set.statistics, train_set.dataset.catalogue
    ).prepared(), report
