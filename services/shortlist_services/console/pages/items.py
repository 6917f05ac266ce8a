"""Search by title, and one item with those related to it."""

from starlette.datastructures import QueryParams

from shortlist import limits
from shortlist.data.queries import RelatedQuery, Relation
from shortlist.data.times import wall_clock
from shortlist.errors import ShortlistError
from shortlist.store.browsing import search_items
from shortlist_services.console.labels import format_attributes, labels_of
from shortlist_services.console.site import Page, Site
from shortlist_services.http.failures import NotFoundError

_MAX_FOUND = 48
_RELATED = 10


def items(site: Site, query: QueryParams) -> Page:
    if item_id := query.get("id"):
        return _item(site, item_id)
    if text := query.get("q", "").strip():
        limits.check_id("The search", text)
    found = search_items(site.store.database, text, _MAX_FOUND + 1)
    labels = labels_of(site.store, found[:_MAX_FOUND])
    return Page("items", {"text": text, "labels": labels, "more": len(found) > _MAX_FOUND})


def _item(site: Site, item_id: str) -> Page:
    limits.check_id("The item's id", item_id)
    attributes, view = site.store.item_attributes([item_id]).get(item_id), site.replica.view()
    if attributes is None:
        raise NotFoundError(f"There is no item {item_id!r}", "search for it on the Items page.")
    related, problem = {}, None
    try:
        related = {kind: site.recommender().related(RelatedQuery([item_id], kind, count=_RELATED)) for kind in Relation}
    except ShortlistError as error:
        problem = error
    (shown,), (withheld,) = view.catalogue.standing_of(view.catalogue.ids.keys([item_id]), wall_clock())
    labels = labels_of(site.store, [item_id, *(other for answer in related.values() for other in answer.item_ids)])
    context = {
        "item": labels[item_id],
        "attributes": format_attributes(attributes, view.schema.item_kinds),
        "shown": shown,
        "withheld": withheld,
        "related": related,
        "labels": labels,
    }
    return Page("item", context, problem)
