"""Profiles and features over gRPC, and the writes."""

from collections.abc import Callable

from shortlist.internal.v1 import features_pb2 as wire
from shortlist.internal.v1.batches_pb2 import Array, Batch
from shortlist.model.spec import ModelSpec
from shortlist.model.user_batch import UserBatch
from shortlist.recommend.stages import Features, UserRequest
from shortlist.retrieval.shortlist import Shortlist
from shortlist_services.runtime.batches import pack_array, pack_batch, unpack_batch, unpack_options
from shortlist_services.runtime.layout import check_fits_model, check_layout
from shortlist_services.runtime.service import Handlers, Service

DESCRIPTOR = wire.DESCRIPTOR.services_by_name["Features"]


def feature_service(features: Features, spec_of: Callable[[int], ModelSpec], writes: Handlers) -> Service:
    def user_batch(request: wire.UserBatchRequest) -> Batch:
        check_layout(request.layout)
        requests = [UserRequest(given.user_id, given.session[:], given.excluded[:]) for given in request.requests]
        return pack_batch(features.user_batch(request.version, requests))

    def matrix(request: wire.MatrixRequest) -> Array:
        user_batch = unpack_batch(UserBatch, request.user_batch)
        shortlist = unpack_batch(Shortlist, request.shortlist, len(user_batch.users))
        check_fits_model(spec_of(request.version), user_batch, shortlist)
        return pack_array(features.matrix(request.version, request.ranker, user_batch, shortlist))

    def trending(request: wire.TrendingRequest) -> Batch:
        user_batch, options = unpack_batch(UserBatch, request.user_batch), unpack_options(request.options)
        check_fits_model(spec_of(request.version), user_batch)
        return pack_batch(features.trending(request.version, user_batch, options))

    return Service.from_descriptor(
        DESCRIPTOR, {"UserBatch": user_batch, "Matrix": matrix, "Trending": trending}, writes
    )
