"""From a page to HTML. Every value is escaped, and the browser is told to run no script and to load nothing else."""

from collections.abc import Sequence
from http import HTTPStatus
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse, Response

from shortlist.bundle.manifest import label_of
from shortlist.statuses import details_of
from shortlist_services.console import labels as wording
from shortlist_services.console import plots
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
    return {
        name: Response((folder / name).read_bytes(), headers=headers, media_type=kind)
        for name, kind in _STATIC_TYPES.items()
    }


def link(path: str, *more: dict[str, Any], **fields: str | int | Sequence[str]) -> str:
    """Ids go in the query, where a slash or a dot means nothing. Empty fields are left out."""
    given = {name: value for part in (*more, fields) for name, value in part.items() if value}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


_templates = Environment(
    loader=PackageLoader("shortlist_services.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {"link": link, "line_path": plots.line_path}
_templates.filters |= {
    "day": wording.day,
    "minute": wording.minute,
    "figure": wording.figure,
    "label": label_of,
    "along": plots.along,
    "percent": plots.percent,
    "round_top": plots.round_top,
    "thousands": "{:,}".format,
}


def render(page: Page, **frame: object) -> HTMLResponse:
    """`frame` is for the layout round the page."""
    problem = details_of(page.problem) if page.problem else ""
    html = _templates.get_template(f"{page.template}.html").render(page.context, problem=problem, **frame)
    return HTMLResponse(html, status_of(page.problem) if page.problem else HTTPStatus.OK, _HEADERS)
