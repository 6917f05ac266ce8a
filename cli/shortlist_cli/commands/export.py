"""`shortlist export`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from shortlist import limits
from shortlist_cli.options import AsJson, Home, Scheduler
from shortlist_cli.stopping import clean_stop


@clean_stop()
def export(
    out: Annotated[str, typer.Option(metavar="FILE", help=".parquet, .csv or Rekko's .json; here or at s3://.")],
    users: Annotated[str | None, typer.Option(metavar="FILE", help="A table with user_id. Default: all users.")] = None,
    count: Annotated[
        int | None, typer.Option("-k", "--count", min=1, max=limits.COUNT, help="Items in a list. Default: 20.")
    ] = None,
    request: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Fields of a Recommend request, for every list.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="An earlier export, whose items its users do not get again."),
    ] = None,
    attributes: Annotated[str, typer.Option("--with", metavar="title,url", help="Item attributes to add.")] = "",
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Write lists for many users, as user_id, item_id, rank and score."""
    from shortlist.io.export.job import export_lists, read_request
    from shortlist.io.overwriting import refuse_to_empty
    from shortlist.io.transfers import destination
    from shortlist.live.in_process import open_recommender
    from shortlist.parallel.connection import open_cluster
    from shortlist.settings import load_settings
    from shortlist_cli.display.terminal import counting, note, print_json, say

    query = read_request(request, count)
    names = list(dict.fromkeys(name.strip() for name in attributes.split(",") if name.strip()))
    settings = load_settings(home)
    on_empty = partial(refuse_to_empty, out, settings.s3, "There are no users, or no item for any of their lists")
    with (
        destination(out, settings.s3) as path,
        open_cluster(scheduler) as cluster,
        open_recommender(settings) as (store, recommender),
    ):
        totals = export_lists(
            store, recommender, cluster, path, query, users, exclude or [], names, on_empty, counting, note
        )
    if as_json:
        print_json({"out": out, **totals})
    else:
        strangers = f" {totals['not_personal']:,} of them are not personal." if totals["not_personal"] else ""
        say(f"Wrote {totals['users']:,} lists, {totals['rows']:,} rows, to {out}.{strangers}")
