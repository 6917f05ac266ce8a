"""A load test as a person sees it: a live line while it runs, and a table at the end."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TextColumn

from shortlist_cli.display import terminal as output
from shortlist_cli.load.generator import UPDATE_SECONDS
from shortlist_cli.load.plan import LoadMethod, Plan
from shortlist_cli.load.report import PERCENTILES, LoadFigures, LoadReport, figures
from shortlist_cli.load.run import LoadObserver
from shortlist_cli.load.tally import LoadCounts, Update

RECENT_UPDATES = 4
"""How many updates of each process the live figures cover, which steadies them."""


@contextmanager
def live(plan: Plan) -> Iterator[LoadObserver]:
    """Yield an observer that shows a live line, if stderr is a terminal."""
    columns = BarColumn(bar_width=16), TextColumn("{task.description}", markup=False)
    recent: deque[LoadCounts] = deque(maxlen=RECENT_UPDATES * plan.processes)
    failed = 0

    def watch(update: Update) -> None:
        nonlocal failed
        if not update.seconds or update.last:
            return
        failed += update.tally.failures.total()
        recent.append(update.tally)
        window = LoadCounts()
        for tally in recent:
            window.add(tally)
        now = figures(window, list(LoadMethod), min(len(recent) * UPDATE_SECONDS / plan.processes, update.seconds))
        latencies = f"p50 {_latency(now, 'p50')} ms  p99 {_latency(now, 'p99')} ms"
        line = f"{update.seconds:.0f} s  {now.per_second:,.0f}/s  {latencies}  {failed:,} failed"
        bar.update(task, completed=update.seconds, description=line)

    with Progress(
        *columns, console=output.progress, transient=True, refresh_per_second=2, disable=not output.progress.is_terminal
    ) as bar:
        task = bar.add_task("warming up", total=plan.seconds)
        yield watch


def announce(plan: Plan) -> None:
    loop = f"open loop at {plan.rate:,g} calls a second" if plan.rate else "closed loop"
    output.note(f"Loading {plan.address} for {plan.seconds:g} s: {loop}, concurrency {plan.connections}.")
    if LoadMethod.RECORD in plan.mix:
        output.note(f"This stores events of type {plan.event_type!r}, for users named loadtest-N.")


def print_report(report: LoadReport) -> None:
    rows: dict[str, LoadFigures] = {method.value: row for method, row in report.methods.items()}
    if len(rows) > 1:
        rows["all"] = report.total
    output.print_table(
        ["method", ">answered", ">failed", ">per s", *(f">{name}" for name in PERCENTILES)],
        [
            [name, f"{row.answered:,}", f"{row.failed:,}", _short(row.per_second)]
            + [_latency(row, point) for point in PERCENTILES]
            for name, row in rows.items()
        ],
        title=f"Calls in {report.seconds:,.1f} s, and their latency in ms",
    )
    for status, failure in report.errors.items():
        output.say(f"{failure.calls:,} calls failed with {status}, such as: {failure.example}")
    for warning in report.warnings:
        output.say(warning)


def _latency(row: LoadFigures, point: str) -> str:
    return _short(row.latency_ms[point]) if row.latency_ms else "-"


def _short(figure: float) -> str:
    """Return a figure with so few digits that the table fits 80 columns."""
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.1f}" if figure >= 10 else f"{figure:.2f}"
