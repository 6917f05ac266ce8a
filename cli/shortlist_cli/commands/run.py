"""`shortlist run`."""

from typing import Annotated

import typer

from shortlist_cli.options import Goal, Home, Horizon, Port, RepeatsFlag


def run(
    events: Annotated[list[str], typer.Argument(metavar="EVENTS...", help="Files of events.")],
    items: Annotated[str | None, typer.Option(metavar="FILE", help="The catalogue.")] = None,
    users: Annotated[str | None, typer.Option(metavar="FILE", help="Users' attributes.")] = None,
    maps: Annotated[
        list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help="Which column of the events is which.")
    ] = None,
    event_type: Annotated[str | None, typer.Option(help="The type of events in a file with no such column.")] = None,
    goal: Goal = None,
    horizon: Horizon = None,
    repeats: RepeatsFlag = None,
    port: Port = None,
    home: Home = None,
) -> None:
    """Import, train and serve in one go."""
    from shortlist.settings import load_settings
    from shortlist_cli.commands.import_ import import_files
    from shortlist_cli.commands.serve import check_can_listen, serve_all
    from shortlist_cli.commands.train import train_once
    from shortlist_cli.output import say

    settings = load_settings(home).changed("training", goal=goal, horizon=horizon, repeats=repeats)
    check_can_listen(settings, port=port)
    import_files(settings, events=events, items=items, users=users, maps=maps or (), event_type=event_type)
    say("")
    train_once(settings)
    serve_all(settings, port=port)
