"""`shortlist dump`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from shortlist_cli.options import AsJson, Home


def dump(
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")],
    file_format: Annotated[Literal["parquet", "csv"], typer.Option("--format", help="The files' format.")] = "parquet",
    user: Annotated[str | None, typer.Option("--user", metavar="ID", help="Write only this person's data.")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Write the stored events, items and users as files that `import` reads back."""
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist_cli.importing.dumps import write_dump
    from shortlist_cli.output import print_json, say

    with Store.open(load_settings(home)) as store:
        written = write_dump(store, out, file_format, user)
    if as_json:
        print_json({path.stem: {"file": str(path), "rows": rows} for path, rows in written.items()})
        return
    for path, rows in written.items():
        say(f"Wrote {rows:,} {path.stem} to {path}.")
