"""The data, the traffic, and the active model beside the baselines."""

from starlette.datastructures import QueryParams

from shortlist.data.times import wall_clock
from shortlist.store.browsing import take_census
from shortlist_services.console.serving import serving_of
from shortlist_services.console.site import Page, Site

_DAYS_SHOWN = 120
"""Counts only days with events, so that years between an old export and live events take no room."""
_TYPES_SHOWN = 8


def overview(site: Site, _: QueryParams) -> Page:
    census, view = take_census(site.store.database), site.replica.view()
    now, serving = site.traffic.read(), serving_of(site, view)
    steps = site.traffic.steps_until(now)
    lists = [later.counts_for("Recommend").since(earlier.counts_for("Recommend")) for earlier, later in steps]
    context = {
        "census": census,
        "days": sorted(census.by_day.items())[-_DAYS_SHOWN:],
        "types": census.by_type.most_common(_TYPES_SHOWN),
        "serving": serving,
        "version": serving.served,
        "manifest": view.manifests.get(serving.served or 0),
        "all_withheld": view.catalogue.size > 0 and not view.catalogue.allowed(wall_clock()).any(),
        "calls": now,
        "seconds": now.time - steps[0][0].time if steps else 0,
        "rates": [(later.count - earlier.count) / (later.time - earlier.time) for earlier, later in steps],
        "p50": [calls.milliseconds(0.5) for calls in lists],
        "p99": [calls.milliseconds(0.99) for calls in lists],
    }
    return Page("overview", context)
