"""A small typed client of the public API.

with Client("127.0.0.1:50051") as client:
    client.record_events([Event(user_id="ann", item_id="heat", event_type="watch")])
    for item in client.recommend("ann", count=5).items:
        print(item.item_id, item.score)
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self, TypeVar, cast

import grpc
from google.protobuf.message import Message

from shortlist import limits
from shortlist.errors import InvalidInputError
from shortlist.rpc.channels import RenewingChannel, open_channel
from shortlist.statuses import error_of
from shortlist.v1 import recommender_pb2 as api
from shortlist.v1.recommender_pb2 import Boost, Event, Filter, Item, ItemList, User, Variety
from shortlist.v1.recommender_pb2_grpc import RecommenderStub

__all__ = ["Boost", "Client", "Event", "Filter", "Item", "ItemList", "User", "Variety"]

_Request = TypeVar("_Request", bound=Message)
_Response = TypeVar("_Response")


class Client:
    """A connection to a gateway, for any number of threads. A failure raises a `shortlist.errors.ShortlistError`.

    `timeout` and `write_timeout` are the deadlines of reads and of writes, in seconds. `tls` is True to trust the
    public authorities, or the PEM file of one's own. With `outside_experiment`, its reads take no part in one.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        api_key: str | None = None,
        timeout: float = 5.0,
        write_timeout: float = 60.0,
        tls: bool | str | Path = False,
        outside_experiment: bool = False,
    ) -> None:
        self.timeout = timeout
        self.write_timeout = write_timeout
        self._outside = outside_experiment
        self._metadata = (("authorization", f"Bearer {_checked(api_key)}"),) if api_key else None
        self._channel = cast(grpc.Channel, RenewingChannel(lambda: open_channel(address, tls)))
        self._stub = RecommenderStub(self._channel)

    def recommend(
        self,
        user_id: str = "",
        count: int = limits.DEFAULT_COUNT,
        *,
        session_item_ids: Iterable[str] = (),
        exclude_item_ids: Iterable[str] = (),
        filters: Iterable[Filter] = (),
        repeats: Literal["default", "allow", "exclude", "only"] = "default",
        variety: Iterable[Variety] = (),
        boosts: Iterable[Boost] = (),
        explain: bool = False,
    ) -> ItemList:
        """Return the best items for a user, or for an anonymous visitor's session."""
        request = api.RecommendRequest(
            user_id=user_id,
            count=count,
            session_item_ids=_ids("session_item_ids", session_item_ids),
            exclude_item_ids=_ids("exclude_item_ids", exclude_item_ids),
            filters=filters,
            repeats=f"REPEATS_{repeats.upper()}",
            variety=variety,
            boosts=boosts,
            explain=explain,
            outside_experiment=self._outside,
        )
        return self._call(self._stub.Recommend, request, self.timeout)

    def related_items(
        self,
        item_ids: Iterable[str],
        count: int = limits.DEFAULT_COUNT,
        *,
        relation: Literal["similar", "taken_together"] = "similar",
        user_id: str = "",
        exclude_item_ids: Iterable[str] = (),
        filters: Iterable[Filter] = (),
    ) -> ItemList:
        """Return items that are like these, or are taken together with them."""
        request = api.RelatedItemsRequest(
            item_ids=_ids("item_ids", item_ids),
            relation=f"RELATION_{relation.upper()}",
            user_id=user_id,
            count=count,
            exclude_item_ids=_ids("exclude_item_ids", exclude_item_ids),
            filters=filters,
            outside_experiment=self._outside,
        )
        return self._call(self._stub.RelatedItems, request, self.timeout)

    def rerank(self, user_id: str, item_ids: Iterable[str]) -> ItemList:
        """Return these items in the user's order."""
        request = api.RerankRequest(
            user_id=user_id, item_ids=_ids("item_ids", item_ids), outside_experiment=self._outside
        )
        return self._call(self._stub.Rerank, request, self.timeout)

    def record_events(self, events: Iterable[Event]) -> api.RecordEventsResponse:
        """Store all of the events or none.

        An event with neither an id nor a time is given the present time, in place, so that a retry is safe.
        """
        events = list(events)
        for event in events:
            if not event.event_id and not event.HasField("timestamp"):
                event.timestamp.GetCurrentTime()
        return self._call(self._stub.RecordEvents, api.RecordEventsRequest(events=events), self.write_timeout)

    def upsert_items(self, items: Iterable[Item]) -> None:
        """Add items, or change the fields that are set."""
        self._call(self._stub.UpsertItems, api.UpsertItemsRequest(items=items), self.write_timeout)

    def upsert_users(self, users: Iterable[User]) -> None:
        """Add users, or change the attributes that are named."""
        self._call(self._stub.UpsertUsers, api.UpsertUsersRequest(users=users), self.write_timeout)

    def merge_users(self, from_user_id: str, into_user_id: str) -> None:
        """Join a visitor's history to an account's."""
        request = api.MergeUsersRequest(from_user_id=from_user_id, into_user_id=into_user_id)
        self._call(self._stub.MergeUsers, request, self.write_timeout)

    def delete_user(self, user_id: str) -> None:
        """Remove a user's events, attributes and profile."""
        self._call(self._stub.DeleteUser, api.DeleteUserRequest(user_id=user_id), self.write_timeout)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(
        self, method: "grpc.UnaryUnaryMultiCallable[_Request, _Response]", request: _Request, timeout: float
    ) -> _Response:
        # gRPC would answer RESOURCE_EXHAUSTED, which reads as "try again".
        if request.ByteSize() > limits.MESSAGE_BYTES:
            raise InvalidInputError(f"The request is over the limit of {limits.MESSAGE_BYTES >> 20} MiB", "send less.")
        try:
            return method(request, timeout=timeout, metadata=self._metadata)
        except grpc.RpcError as failure:
            raise error_of(failure) from failure


def _ids(field: str, ids: Iterable[str]) -> Iterable[str]:
    if isinstance(ids, str):
        raise InvalidInputError(f"{field} is one string, which would be read letter by letter", "put it in a list.")
    return ids


def _checked(api_key: str) -> str:
    """Return the key, if a header can hold it. gRPC's own complaint about a bad header would quote the key."""
    api_key = api_key.strip()
    if not (api_key.isascii() and api_key.isprintable()):
        raise InvalidInputError("api_key holds characters that no key has", "copy it again.")
    return api_key
