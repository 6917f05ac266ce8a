"""The first stage over gRPC."""

from shortlist.internal.v1 import candidates_pb2 as wire
from shortlist.internal.v1.batches_pb2 import Batch
from shortlist.queries import Relation
from shortlist.stages import Candidates, Tastes
from shortlist_services.runtime.batches import pack_batch, unpack_array, unpack_batch, unpack_selection
from shortlist_services.runtime.service import Service

DESCRIPTOR = wire.DESCRIPTOR.services_by_name["Candidates"]


def candidate_service(candidates: Candidates) -> Service:
    def shortlist(request: wire.ShortlistRequest) -> Batch:
        tastes, selection = unpack_batch(Tastes, request.tastes), unpack_selection(request.selection)
        return pack_batch(candidates.shortlist(request.version, tastes, selection))

    def related(request: wire.RelatedRequest) -> Batch:
        tastes, selection = unpack_batch(Tastes, request.tastes), unpack_selection(request.selection)
        relation, items = Relation(request.relation), unpack_array(request.items)
        return pack_batch(candidates.related(request.version, tastes, selection, relation, items))

    return Service.of(DESCRIPTOR, {"Shortlist": shortlist, "Related": related})
