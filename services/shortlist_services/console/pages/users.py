"""A user's history beside their list. An anonymous visitor is a user with no id, whose clicks are in the address."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from shortlist import limits
from shortlist.data.profile import Profile
from shortlist.data.queries import ListQuery
from shortlist.errors import ShortlistError
from shortlist.recommend.store_view import StoreView
from shortlist.store.browsing import newest_users
from shortlist_services.console import filter_form
from shortlist_services.console.labels import format_attributes, labels_of
from shortlist_services.console.site import Page, Site

_USERS_SHOWN = 24
_EVENTS_SHOWN = 30


class _HistoryRow(NamedTuple):
    item_id: str
    event_type: str
    time: int
    value: float | None


def users(site: Site, query: QueryParams) -> Page:
    if user_id := query.get("id"):
        limits.check_id("The user's id", user_id)
        return _user_page(site, user_id, query)
    return Page("users", {"users": newest_users(site.store.database, _USERS_SHOWN)})


def visitor(site: Site, query: QueryParams) -> Page:
    return _user_page(site, "", query)


def _user_page(site: Site, user_id: str, form: QueryParams) -> Page:
    clicked = form.getlist("clicked")
    limits.check_size("clicked", len(clicked), limits.SESSION_ITEMS)
    for item_id in clicked:
        limits.check_id("A clicked item's id", item_id)
    if form.get("why"):
        limits.check_id("The item's id", form["why"])
    (profile,), view = site.store.profiles([user_id]), site.replica.view()
    history = _history(profile, view)
    shown, problem = [*clicked, *(past.item_id for past in history)], None
    try:
        listed = _list_context(site, user_id, clicked, form)
    except ShortlistError as error:
        listed, problem = {"funnel": None, "explanation": None}, error
    else:
        answer = listed["funnel"].answer
        shown += [*answer.item_ids, *(reason.item_id for reasons in answer.reasons for reason in reasons)]
        if explanation := listed["explanation"]:
            shown += [explanation.item_id, *(reason.item_id for reason in explanation.reasons)]
    labels = labels_of(site.store, shown)
    context = {
        "user_id": user_id,
        "total": profile.total,
        "attributes": format_attributes(profile.attributes, view.schema.user_kinds),
        "history": history,
        "clicked": clicked,
        "fields": filter_form.fields_for(view.catalogue),
        "filled": filter_form.filled_in(form),
        "labels": labels,
        "titles": {item_id: label.title for item_id, label in labels.items()},
    }
    return Page("user", context | listed, problem)


def _list_context(site: Site, user_id: str, clicked: list[str], form: QueryParams) -> dict[str, Any]:
    """Return the list as the API would give it, from the user's arm of an experiment, but record no impression."""
    filters, repeats = filter_form.filters_in(form), filter_form.repeats_in(form)
    query = ListQuery(user_id, session_item_ids=clicked, filters=filters, repeats=repeats, explain=True)
    recommender = site.recommender()
    assigned = recommender.assignment(user_id)
    arm = assigned.arm if assigned else None
    funnel = recommender.funnel(query, arm)
    before = recommender.recommend(replace(query, session_item_ids=clicked[:-1]), arm) if clicked else funnel.answer
    explanation = recommender.explain(query, item_id, arm) if (item_id := form.get("why")) else None
    return {"funnel": funnel, "before": before.item_ids, "assigned": assigned, "explanation": explanation}


def _history(profile: Profile, view: StoreView) -> list[_HistoryRow]:
    events = profile.events[::-1][:_EVENTS_SHOWN]
    rows = zip(view.catalogue.ids.of_keys(events["item"]), events[["type", "time", "value"]].tolist(), strict=True)
    return [
        _HistoryRow(item_id, view.schema.event_types[type_key], time, None if math.isnan(value) else value)
        for item_id, (type_key, time, value) in rows
    ]
