"""`shortlist tune`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from shortlist_cli.options import AsJson, Goal, Home, Horizon, RepeatsFlag, Scheduler, Seed, Threads


def tune(
    minutes: Annotated[float, typer.Option(min=0, max=10_000, help="About how long to search.")] = 10,
    goal: Goal = None,
    horizon: Horizon = None,
    repeats: RepeatsFlag = None,
    seed: Seed = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Search for better settings, and write them to shortlist.toml if they win by more than the noise."""
    from shortlist.parallel.connection import open_cluster
    from shortlist.settings import SETTINGS_FILE, load_settings
    from shortlist.store import Store
    from shortlist_cli.display.terminal import print_json, print_table, say, steps
    from shortlist_trainer.dataset.leakage import leak_notes
    from shortlist_trainer.evaluation import tuning
    from shortlist_trainer.training import latest_manifest

    settings = load_settings(home).changed(
        "training", goal=goal, horizon=horizon, repeats=repeats, seed=seed, threads=threads
    )
    with Store.open(settings, create=False) as store:
        snapshot, latest = store.snapshot(), latest_manifest(store.models.registry())
    with open_cluster(scheduler) as cluster, steps() as step:
        result = tuning.tune(snapshot, settings, minutes * 60, latest, step, cluster)
    path, (present, best), gain = settings.home / SETTINGS_FILE, result.searched, result.gain
    if result.is_better:
        write_values(path, result.values)
    if as_json:
        figures = {"present": present, "best": best, "gain": gain and gain.mean, "noise": gain and gain.margin}
        outcome = {"values": result.values, "written": result.is_better, "left_out": result.left_out}
        print_json({"trials": result.trials, **figures, **outcome})
        return
    for sentence in leak_notes(result.left_out):
        say(sentence)
    say(f"MNAP@20 in the search: {present:.4f} with the present settings, {best:.4f} in the best of {result.trials}.")
    if gain:
        say(f"On a later window the best trial gained {gain.mean:+.4f}, and the noise is ±{gain.margin:.4f}.")
    if result.is_better:
        print_table(["Setting", "Value"], result.values.items(), f"Wrote to {path}; `shortlist train` will use them:")
    else:
        say("No trial beat the present settings by more than the noise, so nothing was written.")


def write_values(path: Path, values: dict[str, Any]) -> None:
    """Write settings by dotted name into a TOML file, keeping its other settings and its comments."""
    import tomlkit

    from shortlist.io.writers import whole_file

    document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
    for dotted, value in values.items():
        section, name = dotted.split(".")
        document.setdefault(section, {})[name] = round(value, 6) if isinstance(value, float) else value
    with whole_file(path) as file:
        file.write(tomlkit.dumps(document).encode())
