"""The first stage over gRPC."""

from collections.abc import Callable

from shortlist.data.queries import Relation
from shortlist.internal.v1 import candidates_pb2 as wire
from shortlist.internal.v1.batches_pb2 import Batch
from shortlist.model.spec import ModelSpec
from shortlist.model.user_batch import UserBatch
from shortlist.recommend.stages import Candidates
from shortlist_services.runtime.batches import pack_batch, unpack_batch, unpack_keys, unpack_options
from shortlist_services.runtime.layout import check_fits_model
from shortlist_services.runtime.service import Service

DESCRIPTOR = wire.DESCRIPTOR.services_by_name["Candidates"]


def candidate_service(candidates: Candidates, spec_of: Callable[[int], ModelSpec]) -> Service:
    def shortlist(request: wire.ShortlistRequest) -> Batch:
        user_batch, options = unpack_batch(UserBatch, request.user_batch), unpack_options(request.options)
        check_fits_model(spec_of(request.version), user_batch)
        return pack_batch(candidates.shortlist(request.version, user_batch, options))

    def related(request: wire.RelatedRequest) -> Batch:
        user_batch, options = unpack_batch(UserBatch, request.user_batch, users=1), unpack_options(request.options)
        check_fits_model(spec_of(request.version), user_batch)
        relation, items = Relation(request.relation), unpack_keys(request.items)
        return pack_batch(candidates.related(request.version, user_batch, options, relation, items))

    return Service.from_descriptor(DESCRIPTOR, {"Shortlist": shortlist, "Related": related})
