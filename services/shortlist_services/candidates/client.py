"""`Candidates`, by forwarding."""

from functools import partial

from shortlist.data.queries import Relation
from shortlist.internal.v1 import candidates_pb2 as wire
from shortlist.internal.v1.candidates_pb2_grpc import CandidatesStub
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Keys
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist_services.runtime.batches import pack_array, pack_batch, pack_selection, unpack_batch
from shortlist_services.runtime.upstream import SKIPPABLE_SHARE, Upstream


class RemoteCandidates:
    def __init__(self, peer: Upstream) -> None:
        self._peer = peer
        self._stub = CandidatesStub(peer.channel)

    def shortlist(self, version: int, tastes: UserBatch, selection: RetrievalOptions) -> Shortlist:
        request = wire.ShortlistRequest(version=version, tastes=pack_batch(tastes), selection=pack_selection(selection))
        unpack = partial(unpack_batch, Shortlist, users=len(tastes.users))
        return self._peer.read(self._stub.Shortlist, request, unpack, SKIPPABLE_SHARE)

    def related(
        self, version: int, tastes: UserBatch, selection: RetrievalOptions, relation: Relation, items: Keys
    ) -> Shortlist:
        request = wire.RelatedRequest(
            version=version,
            tastes=pack_batch(tastes),
            selection=pack_selection(selection),
            relation=relation.value,
            items=pack_array(items),
        )
        return self._peer.read(self._stub.Related, request, partial(unpack_batch, Shortlist, users=1), SKIPPABLE_SHARE)
