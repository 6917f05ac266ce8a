"""The public API: each read turns a message into a query, and the answer into a list."""

from shortlist.recommender import Recommender

from shortlist import messages
from shortlist.queries import Answer
from shortlist.v1 import recommender_pb2 as api
from shortlist_services.calls import new_id
from shortlist_services.runtime.service import Handlers, Service
from shortlist_services.watching.watcher import Watcher

DESCRIPTOR = api.DESCRIPTOR.services_by_name["Recommender"]


def gateway_service(recommender: Recommender, writes: Handlers, watcher: Watcher) -> Service:
    def recommend(request: api.RecommendRequest) -> api.ItemList:
        return listed("Recommend", recommender.recommend(messages.list_query(request)))

    def related_items(request: api.RelatedItemsRequest) -> api.ItemList:
        return listed("RelatedItems", recommender.related(messages.related_query(request)))

    def rerank(request: api.RerankRequest) -> api.ItemList:
        return listed("Rerank", recommender.rerank(messages.rerank_query(request)))

    def listed(method: str, answer: Answer) -> api.ItemList:
        watcher.listed(method, answer)
        return messages.item_list(answer, recommendation_id=new_id())

    return Service.of(DESCRIPTOR, {"Recommend": recommend, "RelatedItems": related_items, "Rerank": rerank}, writes)
