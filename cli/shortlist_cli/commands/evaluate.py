"""`shortlist evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from shortlist.limits import DEFAULT_COUNT
from shortlist_cli.options import AsJson, Count, Goal, Home, Horizon, RepeatsFlag, Seed, Threads

Compare = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE.toml", help="Also train with this file's settings over the present ones. Repeatable."),
]
Lists = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE", help="Also score another system's lists: user_id, item_id, rank or score. Repeatable."
    ),
]
Cutoff = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Hold out the events from this time on. Default: a horizon before the log ends."),
]


def evaluate(
    folds: Annotated[int, typer.Option(min=1, max=20, help="How many of the newest windows to hold out in turn.")] = 1,
    count: Count = DEFAULT_COUNT,
    compare: Compare = None,
    lists: Lists = None,
    cutoff: Cutoff = None,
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
    from shortlist_cli.display.evaluation import print_summary, summary_json
    from shortlist_cli.display.terminal import note, print_json, steps
    from shortlist_trainer.evaluation.evaluator import evaluate_store
    from shortlist_trainer.evaluation.report import render_report

    settings = load_settings(home).changed(
        "training", goal=goal, horizon=horizon, repeats=repeats, seed=seed, threads=threads
    )
    with ExitStack() as files, steps() as step:
        path = files.enter_context(destination(report, settings.s3)) if report else None
        page = files.enter_context(whole_file(path)) if path else None
        with Store.open(settings, create=False) as store:
            evaluation = evaluate_store(
                store, settings, folds=folds, count=count, compare=compare, lists=lists, cutoff=cutoff, progress=step
            )
        if page:
            page.write(render_report(evaluation).encode())
    if as_json:
        print_json(summary_json(evaluation.summary))
    else:
        print_summary(evaluation.summary)
    if report:
        note(f"Wrote {report}.")
