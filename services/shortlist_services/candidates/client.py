"""The gRPC client of the candidate service, which implements `Candidates`."""

from functools import partial

from shortlist.data.queries import Relation
from shortlist.internal.v1 import candidates_pb2 as wire
from shortlist.internal.v1.candidates_pb2_grpc import CandidatesStub
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Keys
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist_services.runtime.batches import pack_array, pack_batch, pack_options, unpack_batch
from shortlist_services.runtime.upstream import SKIPPABLE_SHARE, Upstream


class RemoteCandidates:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._stub = CandidatesStub(upstream.channel)

    def shortlist(self, version: int, user_batch: UserBatch, options: RetrievalOptions) -> Shortlist:
        request = wire.ShortlistRequest(
            version=version, user_batch=pack_batch(user_batch), options=pack_options(options)
        )
        unpack = partial(unpack_batch, Shortlist, users=len(user_batch.users))
        return self._upstream.read(self._stub.Shortlist, request, unpack, SKIPPABLE_SHARE)

    def related(
        self, version: int, user_batch: UserBatch, options: RetrievalOptions, relation: Relation, items: Keys
    ) -> Shortlist:
        request = wire.RelatedRequest(
            version=version,
            user_batch=pack_batch(user_batch),
            options=pack_options(options),
            relation=relation.value,
            items=pack_array(items),
        )
        return self._upstream.read(
            self._stub.Related, request, partial(unpack_batch, Shortlist, users=1), SKIPPABLE_SHARE
        )
