"""Fits the first stage on the events up to a cutoff."""

from copy import copy

from shortlist.bundle.manifest import IndexReport
from shortlist.model.embeddings import Embeddings
from shortlist.model.first_stage import FirstStage
from shortlist.model.state import ModelState
from shortlist_trainer.dataset.dataset import Dataset, DatasetAsOf
from shortlist_trainer.retrieval.index import build_index
from shortlist_trainer.retrieval.lightfm import Embedder
from shortlist_trainer.retrieval.linking import Linker
from shortlist_trainer.retrieval.pairs import Pairs

_WARM_SAVING = 5
"""A fit that starts from the one before needs this many times fewer epochs."""


class FirstStageFitter:
    """Call it for ever later cutoffs: each LightFM fit may start from the one before."""

    def __init__(self, dataset: Dataset, epochs: int, seed: int, threads: int) -> None:
        self.index_report: IndexReport
        self._dataset = dataset
        self._embedder = Embedder(dataset, seed, threads)
        self._epochs = epochs
        self._seed = seed
        self._threads = threads

    def fit(self, past: DatasetAsOf, final: bool = False) -> ModelState:
        """Only the final fit has the links for related items."""
        pairs = Pairs.from_dataset(past)
        state, self.index_report = completed(self.embed(pairs), past, pairs, self._seed, self._threads, final)
        return state

    def fork(self) -> "FirstStageFitter":
        """Return a fitter that goes on from the fits so far, and shares no later one with this fitter."""
        fork = copy(self)
        fork._embedder = copy(self._embedder)
        return fork

    def embed(self, pairs: Pairs) -> Embeddings:
        """The one part that depends on the fit before."""
        warm = self._dataset.spec.lightfm.warm_start and self._embedder.has_fit
        return self._embedder.fit(pairs, -(-self._epochs // _WARM_SAVING) if warm else self._epochs, warm)


def completed(
    embeddings: Embeddings, past: DatasetAsOf, pairs: Pairs, seed: int, threads: int, final: bool = False
) -> tuple[ModelState, IndexReport]:
    """The rest of the first stage, which any machine can add."""
    index, report = build_index(embeddings, past, seed)
    linker = Linker(past, pairs, threads)
    links = {"neighbours": linker.neighbours(), "linear": linker.linear(), "sequels": linker.sequels()}
    links |= {"content": linker.content()} | ({"together": linker.together()} if final else {})
    first_stage = FirstStage(embeddings, index, links, linker.token_popularity())
    return ModelState(past.encoder, first_stage, past.statistics, past.dataset.catalogue).prepared(), report
