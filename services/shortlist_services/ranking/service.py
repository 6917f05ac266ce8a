"""The second stage over gRPC."""

from shortlist.internal.v1 import ranking_pb2 as wire
from shortlist.internal.v1.batches_pb2 import Array
from shortlist.stages import Ranking
from shortlist_services.runtime.batches import pack_array, unpack_array
from shortlist_services.runtime.service import Service

DESCRIPTOR = wire.DESCRIPTOR.services_by_name["Ranking"]


def ranking_service(ranking: Ranking) -> Service:
    def scores(request: wire.ScoresRequest) -> Array:
        return pack_array(ranking.scores(request.version, unpack_array(request.matrix)))

    def contributions(request: wire.ContributionsRequest) -> Array:
        return pack_array(ranking.contributions(request.version, unpack_array(request.matrix)))

    return Service.of(DESCRIPTOR, {"Scores": scores, "Contributions": contributions})
