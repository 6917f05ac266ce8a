"""Each item's way through the funnel, seen by listening in on the pipeline that serves."""

from dataclasses import dataclass

from shortlist.data.experiments import Arm
from shortlist.data.queries import ListQuery, Recommendations, Relation
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Keys
from shortlist.recommend.stages import Candidates
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist_services.console.site import Site


@dataclass(frozen=True, slots=True)
class Way:
    sources: list[str]
    """Those that proposed the item. None did if it only filled the shortlist up."""
    first_place: int


@dataclass(frozen=True, slots=True)
class Funnel:
    answer: Recommendations
    ways: dict[str, Way]
    """For every item of the shortlist. Empty if the candidate service was down."""


def funnel_of(site: Site, query: ListQuery, arm: Arm | None) -> Funnel:
    overheard = _Overheard(site.stages.candidates)
    answer = site.recommender(overheard).recommend(query, arm)
    if (shortlist := overheard.last) is None:
        return Funnel(answer, {})
    view = site.replica.view()
    manifest = view.manifests[answer.model_version]
    item_ids = view.catalogue.ids.of_keys(shortlist.items)
    ways = {
        item_id: Way([source.name for source in manifest.sources_in(origins)], place)
        for place, (item_id, origins) in enumerate(zip(item_ids, shortlist.origins.tolist(), strict=True), 1)
    }
    return Funnel(answer, ways)


@dataclass(slots=True)
class _Overheard:
    candidates: Candidates
    last: Shortlist | None = None

    def shortlist(self, version: int, user_batch: UserBatch, options: RetrievalOptions) -> Shortlist:
        self.last = None  # The request may be repeated on another version, and fail there.
        self.last = self.candidates.shortlist(version, user_batch, options)
        return self.last

    def related(
        self, version: int, user_batch: UserBatch, options: RetrievalOptions, relation: Relation, items: Keys
    ) -> Shortlist:
        return self.candidates.related(version, user_batch, options, relation, items)
