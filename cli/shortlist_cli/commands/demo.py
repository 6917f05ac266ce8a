"""`shortlist demo`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shortlist.errors import InvalidInputError
from shortlist_cli.options import Home, Port

if TYPE_CHECKING:
    from shortlist.settings import Settings

_SHOWN = 5
_MARK = "demo"
"""A file in the home folder that names the data set, so that demo data never joins anything else."""


class Dataset(StrEnum):
    CINEMA = "cinema"
    MOVIELENS = "movielens"


def demo(
    dataset: Annotated[Dataset, typer.Option(help="A simulated cinema, or MovieLens (a download).")] = Dataset.CINEMA,
    serve: Annotated[bool, typer.Option(help="Serve when the model is ready.")] = True,
    port: Port = None,
    home: Home = None,
) -> None:
    """Simulate a cinema, train on it, show some lists, and serve."""
    from shortlist.queries import ListQuery
    from shortlist.settings import load_settings
    from shortlist_cli.commands.recommend import print_list
    from shortlist_cli.commands.serve import check_can_listen, serve_all
    from shortlist_cli.commands.train import train_once
    from shortlist_cli.output import say
    from shortlist_cli.reading import open_recommender

    settings = load_settings(home)
    if serve:
        check_can_listen(settings, port=port)
    _claim(settings, dataset)
    _import(settings, dataset)
    say("")
    train_once(settings)
    with open_recommender(settings) as (store, recommender):
        users = next(store.user_ids())[:2]
        for user_id in users:
            print_list(store, user_id, recommender.recommend(ListQuery(user_id, _SHOWN, explain=True)))
    say("")
    say(f"Try `shortlist recommend {users[0]} --home {settings.home}` in another terminal.")
    if serve:
        serve_all(settings, port=port)


def _claim(settings: "Settings", dataset: Dataset) -> None:
    from shortlist.store import Store

    mark = settings.home / _MARK
    with Store.open(settings) as store:
        head = store.head()
    claim = f"{dataset} {head.store_uuid}\n"
    if (head.events_revision or head.items_revision) and not (mark.exists() and mark.read_text() == claim):
        raise InvalidInputError(
            f"The store of {settings.home} holds other data, which the demo's would mix with: give the demo a folder "
            "of its own with --home."
        )
    mark.write_text(claim)


def _import(settings: "Settings", dataset: Dataset) -> None:
    from tempfile import TemporaryDirectory

    from shortlist_cli.commands.import_ import import_files
    from shortlist_cli.files.movielens import fetch
    from shortlist_cli.output import say
    from shortlist_cli.simulation import simulate_cinema

    if dataset is Dataset.MOVIELENS:
        events, items = fetch(settings)
        import_files(settings, events=[events], items=items, event_type="rating")
        return
    say("This data is simulated: a made-up cinema, with no real people or films.")
    with TemporaryDirectory(prefix="simulated-") as name:
        simulate_cinema().write(folder := Path(name))
        events, items, users = (folder / f"{table}.parquet" for table in ("events", "items", "users"))
        import_files(settings, events=[events], items=items, users=users)
