"""Convert between the public API's messages and the library's queries and records.

Only what can be wrong in a message alone is checked here. The recommender and the store check the rest.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from google.protobuf.struct_pb2 import Struct, Value
from google.protobuf.timestamp_pb2 import Timestamp

from shortlist import limits
from shortlist.data.queries import (
    Boost,
    Filter,
    ListQuery,
    ReasonKind,
    Recommendations,
    RelatedQuery,
    Relation,
    Repeats,
    RerankQuery,
    Variety,
)
from shortlist.data.records import Event, ItemChange, UserChange
from shortlist.data.times import NO_TIME, SECOND
from shortlist.errors import InvalidInputError
from shortlist.v1 import recommender_pb2 as api

_Choice = TypeVar("_Choice", Repeats, Relation)

_REPEATS = {api.Repeats.Value(f"REPEATS_{choice.name}"): choice for choice in Repeats}
_RELATIONS = {api.Relation.Value(f"RELATION_{choice.name}"): choice for choice in Relation}
_REASON_KINDS = {kind: f"REASON_KIND_{kind.name}" for kind in ReasonKind}
_TIMESTAMP_SECONDS = range(-62_135_596_800, 253_402_300_800)
"""The years 1 to 9999, which is all that a `Timestamp` may hold."""
_TIMESTAMP_NANOS = range(10**9)


def list_query(request: api.RecommendRequest) -> ListQuery:
    limits.check_size("variety", len(request.variety), limits.FILTERS)
    limits.check_size("boosts", len(request.boosts), limits.FILTERS)
    return ListQuery(
        user_id=request.user_id,
        count=request.count or limits.DEFAULT_COUNT,
        session_item_ids=request.session_item_ids[:],
        exclude_item_ids=request.exclude_item_ids[:],
        filters=_filters("filters", request.filters),
        repeats=_choice("repeats", request.repeats, _REPEATS),
        variety=tuple(Variety(rule.attribute, rule.at_most) for rule in request.variety),
        boosts=tuple(
            Boost(_filters(f"boosts[{index}].filters", boost.filters), boost.factor)
            for index, boost in enumerate(request.boosts)
        ),
        explain=request.explain,
    )


def related_query(request: api.RelatedItemsRequest) -> RelatedQuery:
    return RelatedQuery(
        item_ids=request.item_ids[:],
        relation=_choice("relation", request.relation, _RELATIONS),
        user_id=request.user_id,
        count=request.count or limits.DEFAULT_COUNT,
        exclude_item_ids=request.exclude_item_ids[:],
        filters=_filters("filters", request.filters),
    )


def rerank_query(request: api.RerankRequest) -> RerankQuery:
    return RerankQuery(request.user_id, request.item_ids[:])


def item_list(answer: Recommendations, recommendation_id: str) -> api.ItemList:
    message = api.ItemList(
        recommendation_id=recommendation_id,
        model_version=str(answer.model_version),
        personalized=answer.personalized,
        degraded=answer.degraded,
        warnings=answer.warnings,
    )
    add = message.items.add
    for item_id, score in zip(answer.item_ids, answer.scores, strict=True):
        add(item_id=item_id, score=score)
    for index, fallback in enumerate(answer.fallback):
        message.items[index].fallback = fallback
    for index, reasons in enumerate(answer.reasons):
        for reason in reasons:
            message.items[index].reasons.add(kind=_REASON_KINDS[reason.kind], text=reason.text, item_id=reason.item_id)
    return message


def events(request: api.RecordEventsRequest) -> list[Event]:
    limits.check_size("events", len(request.events), limits.BATCH_ROWS)
    return [
        Event(
            event.user_id,
            event.item_id,
            event.event_type,
            _time(f"events[{index}].timestamp", event.timestamp) if event.HasField("timestamp") else None,
            event.value if event.HasField("value") else None,
            event.event_id,
            event.recommendation_id,
            _attributes(event.attributes) if event.HasField("attributes") else {},
        )
        for index, event in enumerate(request.events)
    ]


def item_changes(request: api.UpsertItemsRequest) -> list[ItemChange]:
    limits.check_size("items", len(request.items), limits.BATCH_ROWS)
    return [
        ItemChange(
            item.item_id,
            _attributes(item.attributes),
            item.hidden if item.HasField("hidden") else None,
            _availability(index, item, "available_from", item.clear_available_from),
            _availability(index, item, "available_until", item.clear_available_until),
        )
        for index, item in enumerate(request.items)
    ]


def user_changes(request: api.UpsertUsersRequest) -> list[UserChange]:
    limits.check_size("users", len(request.users), limits.BATCH_ROWS)
    return [UserChange(user.user_id, _attributes(user.attributes)) for user in request.users]


def _filters(field: str, filters: Sequence[api.Filter]) -> tuple[Filter, ...]:
    limits.check_size(field, len(filters), limits.FILTERS)
    return tuple(
        Filter(
            given.attribute,
            tuple(given.any_of),
            tuple(given.none_of),
            given.min if given.HasField("min") else None,
            given.max if given.HasField("max") else None,
            _time(f"{field}[{index}].after", given.after) if given.HasField("after") else None,
            _time(f"{field}[{index}].before", given.before) if given.HasField("before") else None,
        )
        for index, given in enumerate(filters)
    )


def _choice(field: str, number: int, choices: Mapping[int, _Choice]) -> _Choice:
    if number not in choices:
        names = ", ".join(f"{field.upper()}_{choice.name}" for choice in choices.values())
        raise InvalidInputError(f"{field} has the unknown value {number}", f"choose from {names}.")
    return choices[number]


def _availability(index: int, item: api.Item, field: str, clear: bool) -> int | None:
    if not item.HasField(field):
        return NO_TIME if clear else None
    if clear:
        raise InvalidInputError(f"items[{index}].{field} is both set and cleared", "leave one of the two out.")
    return _time(f"items[{index}].{field}", getattr(item, field))


def _time(field: str, moment: Timestamp) -> int:
    seconds, nanos = moment.seconds, moment.nanos
    if seconds not in _TIMESTAMP_SECONDS or nanos not in _TIMESTAMP_NANOS:
        raise InvalidInputError(
            f"{field} is not a time in the years 1 to 9999", "give seconds since 1970, and nanos from 0 to 999,999,999."
        )
    return seconds * SECOND + nanos // 1_000


def _attributes(struct: Struct) -> dict[str, Any]:
    fields = struct.fields
    return {name: _value(fields[name]) for name in sorted(fields)}


def _value(value: Value) -> Any:
    """Return a Python value. Unlike `json_format`, let NaN through, so that the store can name its attribute."""
    match value.WhichOneof("kind"):
        case None | "null_value":
            return None
        case "list_value":
            return [_value(element) for element in value.list_value.values]
        case "struct_value":
            return _attributes(value.struct_value)
        case scalar:
            return getattr(value, scalar)
