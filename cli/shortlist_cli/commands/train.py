"""`shortlist train`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from shortlist.data.times import parse_duration
from shortlist.errors import InvalidInputError, spelled
from shortlist_cli.options import AsJson, Goal, Home, Horizon, RepeatsFlag, Scheduler, Seed, Threads, as_flag

if TYPE_CHECKING:
    from shortlist.settings import Settings
    from shortlist_trainer.training import Trained


def train(
    goal: Goal = None,
    horizon: Horizon = None,
    repeats: RepeatsFlag = None,
    seed: Seed = None,
    threads: Threads = None,
    every: Annotated[str | None, typer.Option(metavar="6h", help="Go on, and train again this often.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Activate the new version even if it looks worse.")] = False,
    activate: Annotated[
        bool, typer.Option("--activate/--no-activate", help="Serve the new version, or only keep it for later.")
    ] = True,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Rebuild every artifact, and activate the new version."""
    from shortlist.settings import load_settings

    def read_settings() -> "Settings":
        return load_settings(home).changed(
            "training", goal=goal, horizon=horizon, repeats=repeats, seed=seed, threads=threads
        )

    def train_round(settings: "Settings") -> None:
        train_once(settings, force, as_json, scheduler, activate)

    if force and not activate:
        raise InvalidInputError("--force activates the new version, and --no-activate does not", "give one of them.")
    interval = parse_duration(every) if every else None
    if interval is None:
        train_round(read_settings())
        return

    from shortlist_cli.display.terminal import note
    from shortlist_trainer.schedule import train_every

    train_every(interval, read_settings, train_round, note, as_flag, activate)


def train_once(
    settings: "Settings",
    force: bool = False,
    as_json: bool = False,
    scheduler: str | None = None,
    activate: bool = True,
) -> "Trained":
    """Train with progress, and print what came of it."""
    from shortlist.parallel.connection import open_cluster
    from shortlist.store import Store
    from shortlist_cli.display.terminal import print_json, steps

    with Store.open(settings, create=False) as store, open_cluster(scheduler) as cluster, steps() as step:
        from shortlist_trainer import training

        trained = training.train(store, settings, force, step, cluster, activate)
    if trained.held_back:
        trained = replace(trained, held_back=spelled(trained.held_back, as_flag))
    if as_json:
        facts = trained.manifest.model_dump(mode="json", include={"task", "index", "notes"})
        ranker = trained.manifest.ranker
        facts |= {"ordering": ranker.ordering} | ranker.model_dump(mode="json", include={"quality"})
        print_json({"version": trained.version, "active": trained.active, "held_back": trained.held_back} | facts)
    else:
        _print(trained)
    return trained


def _print(trained: "Trained") -> None:
    from shortlist.bundle.manifest import label_of
    from shortlist_cli.display.terminal import print_table, say
    from shortlist_trainer.metrics import Estimate

    manifest = trained.manifest
    for sentence in manifest.notes:
        say(sentence)
    if quality := manifest.ranker.quality:
        estimates = {name: Estimate(mnap, quality.errors[name]) for name, mnap in quality.mnap.items()}
        rows = [
            (
                label_of(name),
                f"{estimate.mean:.4f}",
                f"± {estimate.margin:.4f}",
                "served" if name == manifest.ranker.ordering else "",
            )
            for name, estimate in sorted(estimates.items(), key=lambda entry: -entry[1].mean)
            if name != "own_history" or manifest.task.repeats
        ]
        print_table(
            ["Ordering", ">MNAP@20", ">95%", ""], rows, f"On the newest window, held out ({quality.users:,} users):"
        )
        say("")
    reason = trained.held_back or f"name it in an experiment, or run `shortlist models activate {trained.version}`"
    outcome = "active" if trained.active else f"kept, but not active: {reason}"
    say(f"Version {trained.version} ({manifest.events:,} events, {manifest.index.kind} index) is {outcome}.")
