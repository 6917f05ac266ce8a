"""From a page to HTML. Every value is escaped, and the browser is told to run no script and to load nothing else."""

from collections.abc import Sequence
from http import HTTPStatus
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from starlette.responses import HTMLResponse, Response

from shortlist.bundle.manifest import label_of
from shortlist.plots import plot_environment, stylesheet
from shortlist.statuses import details_of
from shortlist_services.console import labels
from shortlist_services.console.site import Page
from shortlist_services.http.failures import status_of

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}
_STATIC_TYPES = {"console.css": "text/css", "icon.svg": "image/svg+xml"}


def static_files() -> dict[str, Response]:
    folder, headers = files("shortlist_services.console") / "static", {"cache-control": "max-age=300"}
    own = {
        name: Response((folder / name).read_bytes(), headers=headers, media_type=kind)
        for name, kind in _STATIC_TYPES.items()
    }
    return own | {"plots.css": Response(stylesheet(), headers=headers, media_type="text/css")}


def link(path: str, *more: dict[str, Any], **fields: str | int | Sequence[str]) -> str:
    """Return a URL with the fields that are not empty. Ids go in the query, where a slash or a dot means nothing."""
    given = {name: value for part in (*more, fields) for name, value in part.items() if value}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


_templates = plot_environment("shortlist_services.console")
_templates.globals |= {"link": link}
_templates.filters |= {"day": labels.day, "minute": labels.minute, "label": label_of, "thousands": "{:,}".format}


def render(page: Page, **frame: object) -> HTMLResponse:
    """Return a page as HTML. `frame` has the values for the layout round it."""
    problem = details_of(page.problem) if page.problem else ""
    html = _templates.get_template(f"{page.template}.html").render(page.context, problem=problem, **frame)
    return HTMLResponse(html, status_of(page.problem) if page.problem else HTTPStatus.OK, _HEADERS)
