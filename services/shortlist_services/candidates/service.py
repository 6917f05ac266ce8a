"""The first stage over gRPC."""

from collections.abc import Callable

from shortlist.data.queries import Relation
from shortlist.internal.v1 import candidates_pb2 as wire
from shortlist.internal.v1.batches_pb2 import Batch
from shortlist.model.spec import ModelSpec
from shortlist.model.user_batch import UserBatch
from shortlist.recommend.stages import Candidates
from shortlist_services.runtime.batches import pack_batch, unpack_batch, unpack_keys, unpack_selection
from shortlist_services.runtime.layout import check_fits_model
from shortlist_services.runtime.service import Service

DESCRIPTOR = wire.DESCRIPTOR.services_by_name["Candidates"]


def candidate_service(candidates: Candidates, recipe_of: Callable[[int], ModelSpec]) -> Service:
    def shortlist(request: wire.ShortlistRequest) -> Batch:
        tastes, selection = unpack_batch(UserBatch, request.tastes), unpack_selection(request.selection)
        check_fits_model(recipe_of(request.version), tastes)
        return pack_batch(candidates.shortlist(request.version, tastes, selection))

    def related(request: wire.RelatedRequest) -> Batch:
        tastes, selection = unpack_batch(UserBatch, request.tastes, users=1), unpack_selection(request.selection)
        check_fits_model(recipe_of(request.version), tastes)
        relation, items = Relation(request.relation), unpack_keys(request.items)
        return pack_batch(candidates.related(request.version, tastes, selection, relation, items))

    return Service.of(DESCRIPTOR, {"Shortlist": shortlist, "Related": related})
