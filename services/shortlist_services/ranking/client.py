"""The gRPC client of the ranking service, which implements `Ranking`."""

from shortlist.internal.v1 import ranking_pb2 as wire
from shortlist.internal.v1.ranking_pb2_grpc import RankingStub
from shortlist.numeric.arrays import Floats
from shortlist_services.runtime.batches import pack_array, unpack_floats
from shortlist_services.runtime.upstream import SKIPPABLE_SHARE, Upstream


class RemoteRanking:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._stub = RankingStub(upstream.channel)

    def scores(self, version: int, ranker: str, matrix: Floats) -> Floats:
        request = wire.ScoresRequest(version=version, ranker=ranker, matrix=pack_array(matrix))
        return self._upstream.read(
            self._stub.Scores, request, lambda got: unpack_floats(got, matrix.shape[1]), SKIPPABLE_SHARE
        )

    def contributions(self, version: int, ranker: str, matrix: Floats) -> Floats:
        request = wire.ContributionsRequest(version=version, ranker=ranker, matrix=pack_array(matrix))
        return self._upstream.read(
            self._stub.Contributions, request, lambda got: unpack_floats(got, *matrix.shape), SKIPPABLE_SHARE
        )
