"""`Features` and the writes, by forwarding."""

from collections.abc import Sequence
from functools import partial

from shortlist.internal.v1 import features_pb2 as wire
from shortlist.internal.v1.features_pb2_grpc import FeaturesStub
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats
from shortlist.recommend.stages import UserRequest
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist_services.runtime.batches import pack_batch, pack_selection, unpack_batch, unpack_floats
from shortlist_services.runtime.layout import LAYOUT
from shortlist_services.runtime.service import WRITE_NEEDS, Handlers
from shortlist_services.runtime.upstream import Upstream


class RemoteFeatures:
    def __init__(self, peer: Upstream) -> None:
        self._peer = peer
        self._stub = FeaturesStub(peer.channel)

    def tastes(self, version: int, visitors: Sequence[UserRequest]) -> UserBatch:
        request = wire.TastesRequest(version=version, layout=LAYOUT)
        for visitor in visitors:
            request.visitors.add(user_id=visitor.user_id, session=visitor.session, excluded=visitor.excluded)
        return self._peer.read(self._stub.Tastes, request, partial(unpack_batch, UserBatch, users=len(visitors)))

    def matrix(self, version: int, tastes: UserBatch, shortlist: Shortlist) -> Floats:
        request = wire.MatrixRequest(version=version, tastes=pack_batch(tastes), shortlist=pack_batch(shortlist))
        return self._peer.read(self._stub.Matrix, request, lambda got: unpack_floats(got, None, len(shortlist.items)))

    def trending(self, version: int, tastes: UserBatch, selection: RetrievalOptions) -> Shortlist:
        request = wire.TrendingRequest(version=version, tastes=pack_batch(tastes), selection=pack_selection(selection))
        return self._peer.read(self._stub.Trending, request, partial(unpack_batch, Shortlist, users=len(tastes.users)))


def writes_through(peer: Upstream) -> Handlers:
    stub = FeaturesStub(peer.channel)
    return {name: partial(peer.write, getattr(stub, name)) for name in WRITE_NEEDS}
