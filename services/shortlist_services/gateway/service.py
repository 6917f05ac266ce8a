"""The public API: each read turns a message into a query, and the answer into a list."""

from collections.abc import Callable
from typing import TypeVar

from shortlist.data.experiments import Arm
from shortlist.data.queries import Recommendations
from shortlist.recommend.recommender import Recommender
from shortlist.rpc import messages
from shortlist.v1 import recommender_pb2 as api
from shortlist_services.gateway.impressions import ImpressionLog
from shortlist_services.runtime.service import Handlers, Service
from shortlist_services.telemetry.calls import new_id
from shortlist_services.telemetry.telemetry import Telemetry

DESCRIPTOR = api.DESCRIPTOR.services_by_name["Recommender"]

_Read = api.RecommendRequest | api.RelatedItemsRequest | api.RerankRequest
_Query = TypeVar("_Query")


def gateway_service(
    recommender: Recommender, writes: Handlers, telemetry: Telemetry, impressions: ImpressionLog
) -> Service:
    def recommend(request: api.RecommendRequest) -> api.ItemList:
        return answer_read("Recommend", request, recommender.recommend, messages.list_query(request))

    def related_items(request: api.RelatedItemsRequest) -> api.ItemList:
        return answer_read("RelatedItems", request, recommender.related, messages.related_query(request))

    def rerank(request: api.RerankRequest) -> api.ItemList:
        return answer_read("Rerank", request, recommender.rerank, messages.rerank_query(request))

    def answer_read(
        method: str, request: _Read, read: Callable[[_Query, Arm | None], Recommendations], query: _Query
    ) -> api.ItemList:
        assigned = None if request.outside_experiment else recommender.assignment(request.user_id)
        answer = read(query, assigned.arm if assigned else None)
        telemetry.record_list(method, answer)
        message = messages.item_list(answer, recommendation_id=new_id())
        if assigned:
            message.experiment, message.arm = assigned.experiment.name, assigned.arm.name
            impressions.add(assigned.impression(message.recommendation_id, answer))
        return message

    return Service.from_descriptor(
        DESCRIPTOR, {"Recommend": recommend, "RelatedItems": related_items, "Rerank": rerank}, writes
    )
