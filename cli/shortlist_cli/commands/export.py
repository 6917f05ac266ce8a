"""`shortlist export`."""

from pathlib import Path
from typing import Annotated

import typer

from shortlist import limits
from shortlist_cli.options import AsJson, Home


def export(
    out: Annotated[Path, typer.Option(metavar="FILE", help=".parquet or .csv; .json for a Rekko answer file.")],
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
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Write lists for many users, as user_id, item_id, rank and score."""
    from shortlist.settings import load_settings
    from shortlist_cli.exporting.job import export_lists, read_request
    from shortlist_cli.output import print_json, say
    from shortlist_cli.reading import open_recommender

    query = read_request(request, count)
    names = list(dict.fromkeys(name.strip() for name in attributes.split(",") if name.strip()))
    with open_recommender(load_settings(home)) as (store, recommender):
        totals = export_lists(store, recommender, out, query, users, exclude or [], names)
    if as_json:
        print_json({"out": out, **totals})
    else:
        strangers = f" {totals['not_personal']:,} of them are not personal." if totals["not_personal"] else ""
        say(f"Wrote {totals['users']:,} lists, {totals['rows']:,} rows, to {out}.{strangers}")
