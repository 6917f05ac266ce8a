"""An evaluation's summary, as tables and as JSON."""

from typing import Any

from shortlist.data.times import to_datetime
from shortlist_cli.display.terminal import print_table, say
from shortlist_trainer.evaluation.summary import MetricFigures, Summary
from shortlist_trainer.metrics import METRIC_LABELS, Estimate, map_legend


def summary_json(summary: Summary) -> dict[str, Any]:
    def plain(figures: MetricFigures) -> dict[str, Any]:
        return {name: {"mean": one.mean, "low": one.low, "high": one.high} for name, one in figures.items()}

    return {
        "task": summary.task.model_dump(),
        "k": summary.count,
        "windows": [[to_datetime(moment).isoformat() for moment in window] for window in summary.windows],
        "cutoff": summary.cutoff_text,
        "users": summary.users,
        "served": summary.served,
        "metrics": {name: plain(figures) for name, figures in summary.metrics.items()},
        "kinds": summary.kinds,
        "differences": {name: plain(figures) for name, figures in summary.differences.items()},
        "funnel": plain(summary.funnel),
        "sources": {name: plain(figures) for name, figures in summary.sources.items()},
        "segments": {name: {"users": one.users, "mnap": plain(one.mnap)} for name, one in summary.segments.items()},
        "left_out": summary.left_out,
        "notes": summary.notes,
    }


def print_summary(summary: Summary) -> None:
    first, last = (
        f"{to_datetime(moment):%Y-%m-%d %H:%M}" for moment in (summary.windows[0][0] + 1, summary.windows[-1][1])
    )
    say(f"Predicting {summary.task}: {summary.users:,} returning users, held out from {first} to {last} UTC.")
    model = "The newest fold's model" if len(summary.windows) > 1 else "The model"
    say(f"{model} was trained on the events before {summary.cutoff_text}, which --cutoff chooses.")
    for sentence in summary.notes:
        say(sentence)
    _print_metrics(summary, ("mnap", "map", "ndcg"), f"Lists of k = {summary.count}, with 95% intervals:")
    say(map_legend(summary.count))
    _print_metrics(summary, ("precision", "recall"))
    _print_metrics(summary, ("coverage", "novelty"))
    funnel = [(step, _cell(share, 3)) for step, share in summary.funnel.items()]
    print_table(["Step", ">Recall"], funnel, "Of what a user went on to take:")
    sources = [(name, _cell(own["recall"], 3), _cell(own["adds"], 3)) for name, own in summary.sources.items()]
    print_table(["Source", ">Recall", ">Only from it"], sources, "What each source proposed:")
    orderings = [summary.served, "trending", *summary.compared]
    segments = [
        (name, f"{segment.users:,}", *(_cell(segment.mnap[ordering]) for ordering in orderings))
        for name, segment in summary.segments.items()
    ]
    columns = ["Segment", ">Users", ">Served", ">Trending", *(f">{name}" for name in summary.compared)]
    print_table(columns, segments, "MNAP for new and old users and items:")
    if summary.compared:
        _print_differences(summary)


def _print_metrics(summary: Summary, metrics: tuple[str, ...], title: str = "") -> None:
    def label(name: str) -> str:
        return f"{summary.label(name)} (served)" if name == summary.served else summary.label(name)

    rows = [(label(name), *(_cell(figures[metric]) for metric in metrics)) for name, figures in summary.metrics.items()]
    print_table(["Ordering", *(f">{METRIC_LABELS[metric]}" for metric in metrics)], rows, title)


def _print_differences(summary: Summary) -> None:
    metrics = "mnap", "recall"
    rows = [
        (name, *(_cell(summary.differences[name][metric], sign="+") for metric in metrics), summary.verdict(name))
        for name in summary.compared
    ]
    print_table(
        ["Compared", *(f">{METRIC_LABELS[metric]}" for metric in metrics), "By MNAP"],
        rows,
        f"Difference from {summary.label(summary.served)} on the same users, with paired 95% intervals:",
    )


def _cell(estimate: Estimate, digits: int = 4, sign: str = "") -> str:
    return f"{estimate.mean:{sign}.{digits}f} ±{estimate.margin:.{digits}f}"
