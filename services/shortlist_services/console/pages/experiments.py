"""The experiments, and the report of one."""

from starlette.datastructures import QueryParams

from shortlist import experiments as online
from shortlist_services.console.site import Page, Site


def experiments(site: Site, query: QueryParams) -> Page:
    history = online.history(site.store)
    made = site.reports.latest(query.get("name") or history[-1].name) if history else None
    return Page("experiments", {"history": history[::-1], "report": made and made.report, "made": made})
