"""An experiment and its report, for a terminal."""

from dataclasses import asdict

from shortlist.data.times import to_datetime, wall_clock
from shortlist.experiments import Experiment, Figure, Interval, Report
from shortlist_cli.display.terminal import print_json, print_table, say


def describe(experiment: Experiment) -> str:
    arms = " against ".join(
        f"{arm.name} ({100 * share:.3g}%)" for arm, share in zip(experiment.arms, experiment.shares, strict=True)
    )
    goal = "all events" if experiment.goal == "all" else ", ".join(name or "untyped" for name in experiment.goal)
    state = "runs" if experiment.runs_at(wall_clock()) else "ran"
    start, end = (f"{to_datetime(moment):%F %R}" for moment in (experiment.started_at, experiment.end))
    return f"Experiment {experiment.name} {state} from {start} to {end} UTC: {arms}. Goal: {goal}."


def print_report(report: Report, as_json: bool) -> None:
    if as_json:
        print_json(asdict(report))
        return
    say(describe(report.experiment))
    counts = [
        [one.arm.name, *(f"{count:,}" for count in (one.users, one.lists, one.fell_back, one.degraded))]
        for one in report.arms
    ]
    print_table(["arm", ">users", ">lists", ">fell back", ">degraded"], counts, _split(report))
    for title, form, figures in (
        ("Users who converted on a recommended item", ".2%", [one.conversion for one in report.arms]),
        ("Goal events on recommended items, for each user", ".3f", [one.on_recommended for one in report.arms]),
        ("All goal events, for each user", ".3f", [one.goal_events for one in report.arms]),
    ):
        rows = [
            [one.arm.name, *_cells(figure, form)] for one, figure in zip(report.arms, figures, strict=True) if figure
        ]
        if rows:
            print_table(["arm", ">mean (95% interval)", ">against the control", ">lift"], rows, f"{title}:")
    say("")
    for sentence in report.verdict, *report.warnings:
        say(sentence)


def _split(report: Report) -> str:
    if report.split_p_value is None:
        return "There are too few users to check the split:"
    finding = "is as planned" if report.split_is_sound else "is not as planned"
    return f"The split {finding} (p = {report.split_p_value:.2g}):"


def _cells(figure: Figure, form: str) -> list[str]:
    difference = _interval(figure.difference, f"+{form}") if figure.difference else ""
    return [_interval(figure.mean, form), difference, "" if figure.lift is None else f"{figure.lift:+.1%}"]


def _interval(interval: Interval, form: str) -> str:
    return f"{interval.value:{form}} ({interval.low:{form}} to {interval.high:{form}})"
