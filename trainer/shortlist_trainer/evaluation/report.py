"""An evaluation as HTML, which loads nothing and runs no script."""

from shortlist.data.times import to_datetime
from shortlist.plots import plot_environment
from shortlist_trainer.evaluation.evaluator import Evaluation
from shortlist_trainer.metrics import METRIC_LABELS, map_legend

_FEATURES_SHOWN = 20


def render_report(evaluation: Evaluation) -> str:
    """Return the report as a whole page."""
    return _render("report_page.html", evaluation)


def render_fragment(evaluation: Evaluation) -> str:
    """Return the report as one element for a notebook. Its styles apply to nothing outside it."""
    return _render("report.html", evaluation)


def _render(template: str, evaluation: Evaluation) -> str:
    environment, summary = plot_environment("shortlist_trainer", "evaluation"), evaluation.summary
    environment.filters |= {"label": summary.label, "day": lambda moment: f"{to_datetime(moment):%Y-%m-%d %H:%M}"}
    gains = sorted(evaluation.importance.items(), key=lambda entry: -entry[1])[:_FEATURES_SHOWN]
    return environment.get_template(template).render(
        summary=summary,
        metric_labels=METRIC_LABELS,
        map_legend=map_legend(summary.count),
        notes=[*summary.notes, *evaluation.training_notes],
        importance={name: gain for name, gain in gains if gain},
        samples=evaluation.samples,
    )
