"""The gRPC client of the feature service: `Features`, and the writes."""

from collections.abc import Sequence
from functools import partial

from shortlist.internal.v1 import features_pb2 as wire
from shortlist.internal.v1.features_pb2_grpc import FeaturesStub
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats
from shortlist.recommend.stages import UserRequest
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist_services.runtime.batches import pack_batch, pack_options, unpack_batch, unpack_floats
from shortlist_services.runtime.layout import LAYOUT
from shortlist_services.runtime.service import WRITE_NEEDS, Handlers
from shortlist_services.runtime.upstream import Upstream


class RemoteFeatures:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._stub = FeaturesStub(upstream.channel)

    def user_batch(self, version: int, requests: Sequence[UserRequest]) -> UserBatch:
        request = wire.UserBatchRequest(version=version, layout=LAYOUT)
        for user_request in requests:
            request.requests.add(
                user_id=user_request.user_id, session=user_request.session, excluded=user_request.excluded
            )
        return self._upstream.read(self._stub.UserBatch, request, partial(unpack_batch, UserBatch, users=len(requests)))

    def matrix(self, version: int, ranker: str, user_batch: UserBatch, shortlist: Shortlist) -> Floats:
        request = wire.MatrixRequest(
            version=version, ranker=ranker, user_batch=pack_batch(user_batch), shortlist=pack_batch(shortlist)
        )
        return self._upstream.read(
            self._stub.Matrix, request, lambda got: unpack_floats(got, None, len(shortlist.items))
        )

    def trending(self, version: int, user_batch: UserBatch, options: RetrievalOptions) -> Shortlist:
        request = wire.TrendingRequest(
            version=version, user_batch=pack_batch(user_batch), options=pack_options(options)
        )
        return self._upstream.read(
            self._stub.Trending, request, partial(unpack_batch, Shortlist, users=len(user_batch.users))
        )


def writes_through(upstream: Upstream) -> Handlers:
    stub = FeaturesStub(upstream.channel)
    return {name: partial(upstream.write, getattr(stub, name)) for name in WRITE_NEEDS}
