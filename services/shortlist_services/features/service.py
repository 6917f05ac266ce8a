"""Profiles and features over gRPC, and the writes."""

from collections.abc import Callable

from shortlist.internal.v1 import features_pb2 as wire
from shortlist.internal.v1.batches_pb2 import Array, Batch
from shortlist.model.spec import ModelSpec
from shortlist.model.user_batch import UserBatch
from shortlist.recommend.stages import Features, UserRequest
from shortlist.retrieval.shortlist import Shortlist
from shortlist_services.runtime.batches import pack_array, pack_batch, unpack_batch, unpack_selection
from shortlist_services.runtime.layout import check_fits_model, check_layout
from shortlist_services.runtime.service import Handlers, Service

DESCRIPTOR = wire.DESCRIPTOR.services_by_name["Features"]


def feature_service(features: Features, recipe_of: Callable[[int], ModelSpec], writes: Handlers) -> Service:
    def tastes(request: wire.TastesRequest) -> Batch:
        check_layout(request.layout)
        visitors = [UserRequest(given.user_id, given.session[:], given.excluded[:]) for given in request.visitors]
        return pack_batch(features.tastes(request.version, visitors))

    def matrix(request: wire.MatrixRequest) -> Array:
        tastes = unpack_batch(UserBatch, request.tastes)
        shortlist = unpack_batch(Shortlist, request.shortlist, len(tastes.users))
        check_fits_model(recipe_of(request.version), tastes, shortlist)
        return pack_array(features.matrix(request.version, tastes, shortlist))

    def trending(request: wire.TrendingRequest) -> Batch:
        tastes, selection = unpack_batch(UserBatch, request.tastes), unpack_selection(request.selection)
        check_fits_model(recipe_of(request.version), tastes)
        return pack_batch(features.trending(request.version, tastes, selection))

    return Service.of(DESCRIPTOR, {"Tastes": tastes, "Matrix": matrix, "Trending": trending}, writes)
