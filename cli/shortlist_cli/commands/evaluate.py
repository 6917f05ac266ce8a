"""`shortlist evaluate`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from shortlist.data.queries import DEFAULT_COUNT
from shortlist.data.times import to_datetime
from shortlist_cli.options import AsJson, Count, Goal, Home, Horizon, RepeatsFlag, Seed, Threads

if TYPE_CHECKING:
    from shortlist_trainer.evaluation.summary import Summary
    from shortlist_trainer.metrics import Estimate


def evaluate(
    folds: Annotated[int, typer.Option(min=1, max=20, help="How many of the newest windows to hold out in turn.")] = 1,
    count: Count = DEFAULT_COUNT,
    report: Annotated[str | None, typer.Option(metavar="FILE.html", help="Also write a page with plots.")] = None,
    goal: Goal = None,
    horizon: Horizon = None,
    repeats: RepeatsFlag = None,
    seed: Seed = None,
    threads: Threads = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Measure quality on held-out time, beside the baselines. Changes nothing in the store."""
    from contextlib import ExitStack

    from shortlist.io.transfers import destination
    from shortlist.io.writers import whole_file
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist_cli.display.terminal import note, print_json, steps
    from shortlist_trainer.evaluation import evaluating
    from shortlist_trainer.evaluation.report import render_report
    from shortlist_trainer.evaluation.summary import summarise
    from shortlist_trainer.training import latest_manifest

    settings = load_settings(home).changed(
        "training", goal=goal, horizon=horizon, repeats=repeats, seed=seed, threads=threads
    )
    with ExitStack() as files, steps() as step:
        path = files.enter_context(destination(report, settings.s3)) if report else None
        page = files.enter_context(whole_file(path)) if path else None
        step("Reading the store")
        with Store.open(settings, create=False) as store:
            snapshot, latest = store.snapshot(), latest_manifest(store.models.registry())
        results = evaluating.evaluate(snapshot, settings, folds, count, latest, step)
        summary = summarise(results, count)
        if page:
            page.write(render_report(summary, results[-1]).encode())
    if as_json:
        print_json(_as_json(summary))
    else:
        _print(summary)
    if report:
        note(f"Wrote {report}.")


def _as_json(summary: "Summary") -> dict[str, Any]:
    def plain(figures: dict[str, "Estimate"]) -> dict[str, Any]:
        return {name: {"mean": one.mean, "low": one.low, "high": one.high} for name, one in figures.items()}

    return {
        "task": summary.task.model_dump(),
        "k": summary.count,
        "windows": [[to_datetime(moment).isoformat() for moment in window] for window in summary.windows],
        "users": summary.users,
        "served": summary.served,
        "metrics": {name: plain(figures) for name, figures in summary.metrics.items()},
        "funnel": plain(summary.funnel),
        "sources": {name: plain(figures) for name, figures in summary.sources.items()},
        "segments": {name: {"users": one.users, "mnap": plain(one.mnap)} for name, one in summary.segments.items()},
        "left_out": summary.left_out,
    }


def _print(summary: "Summary") -> None:
    from shortlist.bundle.manifest import label_of
    from shortlist_cli.display.terminal import print_table, say
    from shortlist_trainer.dataset.leakage import leak_notes
    from shortlist_trainer.metrics import METRIC_LABELS

    def cell(estimate: "Estimate", digits: int = 4) -> str:
        return f"{estimate.mean:.{digits}f} ±{estimate.margin:.{digits}f}"

    def label(ordering: str) -> str:
        return label_of(ordering) + " (served)" * (ordering == summary.served)

    first, last = (
        f"{to_datetime(moment):%Y-%m-%d %H:%M}" for moment in (summary.windows[0][0], summary.windows[-1][1])
    )
    say(f"Predicting {summary.task}: {summary.users:,} returning users, held out from {first} to {last} UTC.")
    for sentence in leak_notes(summary.left_out):
        say(sentence)
    for names in (("mnap", "map", "ndcg"), ("precision", "recall"), ("coverage", "novelty")):
        rows = [(label(name), *(cell(own[metric]) for metric in names)) for name, own in summary.metrics.items()]
        title = f"Lists of {summary.count}, with 95% intervals:" if "mnap" in names else ""
        print_table(["Ordering", *(f">{METRIC_LABELS[metric]}" for metric in names)], rows, title)
    funnel = [(step, cell(share, 3)) for step, share in summary.funnel.items()]
    print_table(["Step", ">Recall"], funnel, "Of what a user went on to take:")
    sources = [(name, cell(own["recall"], 3), cell(own["adds"], 3)) for name, own in summary.sources.items()]
    print_table(["Source", ">Recall", ">Only from it"], sources, "What each source proposed:")
    segments = [
        (name, f"{one.users:,}", cell(one.mnap[summary.served]), cell(one.mnap["trending"]))
        for name, one in summary.segments.items()
    ]
    print_table(["Segment", ">Users", ">Served", ">Trending"], segments, "MNAP for new and old users and items:")
