"""Plots as HTML and SVG with no script, for the console, the evaluation's report and notebooks.

A template gets the macros by `{% import "plots.html" as plots %}`. They are styled by `stylesheet()`, inside an
element of the class `shortlist-plots`.
"""

from functools import cache
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from shortlist.plots import scales


def plot_environment(package: str, folder: str = "templates") -> Environment:
    """Return an environment that escapes every value, with a package's templates and the plots' macros and filters."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, folder), PackageLoader(__name__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"step_path": scales.step_path, "plot_stylesheet": stylesheet}
    environment.filters |= {
        "figure": scales.figure,
        "percent": scales.percent,
        "rank_position": scales.rank_position,
        "round_top": scales.round_top,
    }
    return environment


@cache
def stylesheet() -> str:
    """Return the plots' CSS, which styles nothing outside an element of the class `shortlist-plots`."""
    return (files(__name__) / "plots.css").read_text(encoding="utf-8")
