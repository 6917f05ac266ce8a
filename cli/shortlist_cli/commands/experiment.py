"""`shortlist experiment`: compare versions and baselines on live users."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shortlist.errors import InvalidInputError
from shortlist_cli.options import AsJson, Home

if TYPE_CHECKING:
    from shortlist.store import Store

app = typer.Typer(no_args_is_help=True, help="Compare model versions and baselines on live users.")


@app.command()
def start(
    arms: Annotated[
        list[str],
        typer.Argument(help="Each a version's number, `active`, or a baseline such as `trending`. The control first."),
    ],
    name: Annotated[str | None, typer.Option(help="Default: today's date.")] = None,
    split: Annotated[str | None, typer.Option(metavar="90,10", help="The arms' weights. Default: equal.")] = None,
    goal: Annotated[
        str | None, typer.Option(metavar="TYPES|all", help="The event types to count. Default: the active version's.")
    ] = None,
    duration: Annotated[str | None, typer.Option("--for", metavar="14d", help="It then ends by itself.")] = None,
    keep: Annotated[str | None, typer.Option(metavar="30d", help="How long impressions outlast the end.")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Split users between the arms. Running services follow within seconds."""
    from shortlist import experiments
    from shortlist.data.times import parse_duration
    from shortlist_cli.display.experiments import describe
    from shortlist_cli.display.terminal import print_json, say

    with _opened(home) as store:
        experiment = experiments.start(
            store,
            arms,
            name=name,
            weights=_weights(split) if split else None,
            goal=goal,
            duration=parse_duration(duration) if duration else experiments.DEFAULT_DURATION,
            keep=parse_duration(keep) if keep else experiments.DEFAULT_KEEP,
        )
    if as_json:
        print_json(asdict(experiment))
    else:
        say(describe(experiment))


@app.command()
def status(
    name: Annotated[str | None, typer.Argument(help="Default: the latest experiment.")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Show each arm's figures with their confidence intervals, and the verdict."""
    from shortlist import experiments
    from shortlist_cli.display.experiments import print_report

    with _opened(home) as store:
        print_report(experiments.report(store, name), as_json)


@app.command()
def stop(as_json: AsJson = False, home: Home = None) -> None:
    """End the running experiment before its time. Everyone gets the active version again."""
    from shortlist import experiments
    from shortlist_cli.display.experiments import print_report

    with _opened(home) as store:
        print_report(experiments.report(store, experiments.stop(store).name), as_json)


@app.command("list")
def list_experiments(as_json: AsJson = False, home: Home = None) -> None:
    """Show every experiment, oldest first."""
    from shortlist import experiments
    from shortlist_cli.display.experiments import describe
    from shortlist_cli.display.terminal import print_json, say

    with _opened(home) as store:
        history = experiments.history(store)
    if as_json:
        print_json(list(map(asdict, history)))
        return
    if not history:
        say("There has been none: see `shortlist experiment start`.")
    for experiment in history:
        say(describe(experiment))


@contextmanager
def _opened(home: Path | None) -> Iterator["Store"]:
    """Open the store and remove expired impressions. Services do that too, but there may be none running."""
    from shortlist.experiments import expire
    from shortlist.settings import load_settings
    from shortlist.store import Store

    with Store.open(load_settings(home), create=False) as store:
        expire(store)
        yield store


def _weights(split: str) -> list[int]:
    try:
        return [int(weight) for weight in split.split(",")]
    except ValueError:
        raise InvalidInputError(f"{split!r} is not a split", "give a whole number for each arm, as in 90,10.") from None
