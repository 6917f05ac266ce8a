"""The experiments, and the report of one."""

from starlette.datastructures import QueryParams

from shortlist import experiments as online
from shortlist_services.console.site import Page, Site


def experiments(site: Site, query: QueryParams) -> Page:
    history = online.history(site.store)
    report = online.report(site.store, query.get("name") or None) if history else None
    return Page("experiments", {"history": history[::-1], "report": report})
