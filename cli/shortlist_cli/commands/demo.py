"""`shortlist demo`."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shortlist.errors import InvalidInputError
from shortlist_cli.options import Port

if TYPE_CHECKING:
    from shortlist.settings import Settings
    from shortlist.store import Store

DEMO_HOME = Path(".shortlist-demo")
_SHOWN = 5
_HTTP_PORT = 8080


class DemoDataset(StrEnum):
    CINEMA = "cinema"
    MOVIELENS = "movielens"


def demo(
    dataset: Annotated[
        DemoDataset, typer.Option(help="A simulated cinema, or MovieLens (a download).")
    ] = DemoDataset.CINEMA,
    serve: Annotated[bool, typer.Option(help="Serve when the model is ready.")] = True,
    port: Port = None,
    http_port: Annotated[
        int | None, typer.Option(min=0, max=65_535, help=f"Of the console. Default: {_HTTP_PORT}, or any that is free.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the console in a browser, if there is one.")] = True,
    home: Annotated[
        Path | None, typer.Option(metavar="DIR", help=f"The state folder. Default: $SHORTLIST_HOME, or ./{DEMO_HOME}.")
    ] = None,
) -> None:
    """Simulate a cinema, train on it, show some lists, and serve the API and the console."""
    from shortlist.data.queries import ListQuery
    from shortlist.live.in_process import open_recommender
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist.store.demo_mark import mark_as_demo
    from shortlist_cli.commands.recommend import print_list
    from shortlist_cli.commands.serve import check_can_listen, serve_all
    from shortlist_cli.commands.train import train_once
    from shortlist_cli.display.terminal import say

    settings = load_settings(home, DEMO_HOME).changed("serving", http_port=http_port)
    if serve:
        check_can_listen(settings, port=port)
    with Store.open(settings) as store:
        _refuse_other_data(store, dataset)
        _import(settings, dataset)
        mark_as_demo(store, dataset)
    say("")
    train_once(settings)
    with open_recommender(settings) as (store, recommender):
        users = next(store.user_ids())[:2]
        for user_id in users:
            print_list(store, user_id, recommender.recommend(ListQuery(user_id, _SHOWN, explain=True)))
    say("")
    say(f"Try `shortlist recommend {users[0]} --home {settings.home}` in another terminal.")
    if serve:
        serve_all(_with_http(settings), port, _open_in_browser if browser else None)


def _with_http(settings: "Settings") -> "Settings":
    """Return settings with an HTTP port: the usual one, or any free one if another program has taken that."""
    from shortlist_services.listening import Listener

    if settings.serving.http_port is not None:
        return settings
    try:
        Listener.at(settings.serving.host, _HTTP_PORT).check_free()
    except InvalidInputError:
        return settings.changed("serving", http_port=0)
    return settings.changed("serving", http_port=_HTTP_PORT)


def _open_in_browser(url: str) -> None:
    """Open the URL if there is a desktop. Without one, Python would start a text browser over the output."""
    import threading
    import webbrowser

    if any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        # A browser's command may never return.
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


def _refuse_other_data(store: "Store", dataset: DemoDataset) -> None:
    from shortlist.store.demo_mark import holds_demo

    head = store.head()
    if (head.events_revision or head.items_revision) and not holds_demo(store, dataset):
        raise InvalidInputError(
            f"The store of {store.settings.home} holds other data, which the demo's would mix with",
            "give the demo a folder of its own with --home.",
        )


def _import(settings: "Settings", dataset: DemoDataset) -> None:
    """Import the data set. This is forced, because an earlier run may have marked the store as the demo's."""
    from shortlist.datasets.movielens import fetch
    from shortlist.datasets.simulation import simulate_cinema
    from shortlist.system.scratch import scratch_folder
    from shortlist_cli.commands.import_ import import_files
    from shortlist_cli.display.terminal import note, say

    if dataset is DemoDataset.MOVIELENS:
        events, items = fetch(settings, note=note)
        import_files(settings, events=[events], items=items, event_type="rating", force=True)
        return
    say("This data is simulated: a made-up cinema, with no real people or films.")
    with scratch_folder() as folder:
        simulate_cinema().write(folder)
        events, items, users = (folder / f"{table}.parquet" for table in ("events", "items", "users"))
        import_files(settings, events=[events], items=items, users=users, force=True)
