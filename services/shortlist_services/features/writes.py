"""The public API's writes. The gateway has these handlers in one process, and the feature service in four."""

from operator import attrgetter

from shortlist.data.experiments import Impression
from shortlist.internal.v1 import features_pb2 as wire
from shortlist.rpc import messages
from shortlist.store import Store
from shortlist.v1 import recommender_pb2 as api
from shortlist_services.runtime.service import Handlers


def writes_to(store: Store) -> Handlers:
    def record_events(request: api.RecordEventsRequest) -> api.RecordEventsResponse:
        done = store.record_events(messages.events(request))
        return api.RecordEventsResponse(recorded=done.recorded, duplicates=done.duplicates, warnings=done.warnings)

    def upsert_items(request: api.UpsertItemsRequest) -> api.UpsertItemsResponse:
        store.upsert_items(messages.item_changes(request))
        return api.UpsertItemsResponse()

    def upsert_users(request: api.UpsertUsersRequest) -> api.UpsertUsersResponse:
        store.upsert_users(messages.user_changes(request))
        return api.UpsertUsersResponse()

    def merge_users(request: api.MergeUsersRequest) -> api.MergeUsersResponse:
        store.merge_users(request.from_user_id, request.into_user_id)
        return api.MergeUsersResponse()

    def delete_user(request: api.DeleteUserRequest) -> api.DeleteUserResponse:
        store.delete_user(request.user_id)
        return api.DeleteUserResponse()

    def record_impressions(request: wire.RecordImpressionsRequest) -> wire.RecordImpressionsResponse:
        store.experiments.record(list(map(Impression._make, map(attrgetter(*Impression._fields), request.impressions))))
        return wire.RecordImpressionsResponse()

    return {
        "RecordEvents": record_events,
        "UpsertItems": upsert_items,
        "UpsertUsers": upsert_users,
        "MergeUsers": merge_users,
        "DeleteUser": delete_user,
        "RecordImpressions": record_impressions,
    }
