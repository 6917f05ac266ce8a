"""The second stage over gRPC."""

from collections.abc import Callable

from shortlist.internal.v1 import ranking_pb2 as wire
from shortlist.internal.v1.batches_pb2 import Array
from shortlist.numeric.arrays import Floats
from shortlist.recommend.stages import Ranking
from shortlist_services.runtime.batches import pack_array, unpack_floats
from shortlist_services.runtime.service import Service

DESCRIPTOR = wire.DESCRIPTOR.services_by_name["Ranking"]


def ranking_service(ranking: Ranking, feature_count: Callable[[int, str], int]) -> Service:
    """Return the service. A matrix has the rows that its version's bundle names, so all releases lay it out alike."""

    def matrix_in(request: wire.ScoresRequest | wire.ContributionsRequest) -> Floats:
        return unpack_floats(request.matrix, feature_count(request.version, request.ranker), None)

    def scores(request: wire.ScoresRequest) -> Array:
        return pack_array(ranking.scores(request.version, request.ranker, matrix_in(request)))

    def contributions(request: wire.ContributionsRequest) -> Array:
        return pack_array(ranking.contributions(request.version, request.ranker, matrix_in(request)))

    return Service.from_descriptor(DESCRIPTOR, {"Scores": scores, "Contributions": contributions})
